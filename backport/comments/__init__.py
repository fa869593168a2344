"""Commands that people write in comments on pull requests."""
