"""What a branch holds, and how its commits refer to each other."""
