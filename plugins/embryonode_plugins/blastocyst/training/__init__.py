"""Trains and evaluates the model. Nothing here is imported while serving."""
