"""The checks that every proposal goes through, whatever made it. `judge` has the list."""
