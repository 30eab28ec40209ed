"""The clinic's own models, and how all models compare with its reviews."""
