"""A random life of a release: `model` reads the truth from trees, `steps` acts, and `checks` compares."""
