"""The commands that keep a node's data, or remove it."""
