"""Developmental stage and morphokinetic times."""
