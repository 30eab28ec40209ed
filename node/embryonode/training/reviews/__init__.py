"""Trains a candidate on the clinic's signed reviews, and judges it against the live model."""
