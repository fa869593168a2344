"""The checks that every proposal goes through, whatever made it. `runner` has the list."""
