"""Runs the plugins on an embryo."""
