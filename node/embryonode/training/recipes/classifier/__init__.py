"""Trains and scores a `Task`: one label for one image."""
