"""From labels or REFs to commits on a work branch, and its pull request."""
