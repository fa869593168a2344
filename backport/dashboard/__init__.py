"""The issue that shows a release on one page."""
