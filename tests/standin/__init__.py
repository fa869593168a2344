"""What the tests add to the demo's stand-in for GitHub: permissions, limits, git over HTTP and faults."""
