"""Draws what a person looks at: key images, overlays and PDF pages."""
