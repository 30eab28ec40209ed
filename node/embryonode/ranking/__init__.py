"""Puts a cycle's embryos in order, and says why. Pure functions of findings and entries."""
