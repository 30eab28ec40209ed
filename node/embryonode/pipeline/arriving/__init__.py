"""Every way in, joined to the store."""
