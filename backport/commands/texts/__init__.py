"""The text that `comment` and `dashboard` read and write on GitHub."""
