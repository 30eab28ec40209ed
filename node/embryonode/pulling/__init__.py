"""Fetches a patient's or an order's embryo images from an archive."""
