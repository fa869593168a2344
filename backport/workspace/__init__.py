"""What every command starts from: the clone, its remote, the config and the releases."""
