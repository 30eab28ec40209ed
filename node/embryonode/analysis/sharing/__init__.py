"""Decoding, fusion, crops and features: done once for a time point, and offered to every plugin."""
