"""What commit messages say: titles, references, claims of a pick, reverts and blame."""
