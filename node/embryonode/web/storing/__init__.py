"""STOW-RS: images that are sent to the console's port."""
