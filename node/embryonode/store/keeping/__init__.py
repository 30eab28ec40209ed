"""Retention, backup, restore and erasure: all that removes or copies what the store holds."""
