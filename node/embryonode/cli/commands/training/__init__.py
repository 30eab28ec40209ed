"""The commands that train a model and score it."""
