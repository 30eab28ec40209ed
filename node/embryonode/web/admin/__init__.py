"""The Administration pages."""
