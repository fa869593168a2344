"""The parts of `list_file.py`. Each reads all of its input, or refuses it and names the line."""
