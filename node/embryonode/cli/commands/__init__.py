"""Each command imports what it works with inside its function, so that `--help` stays instant."""
