"""Explains findings in words, citing guideline passages."""
