"""The console: it reads the store, and adds reviews."""
