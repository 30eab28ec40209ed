"""Runs each stage's work when it is due, and housekeeping at intervals."""
