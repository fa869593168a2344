"""What the tests add to the demo's stand-in for GitHub: the rest of its API, its limits, git and faults."""
