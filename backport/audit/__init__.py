"""What a release still lacks, or should not hold."""
