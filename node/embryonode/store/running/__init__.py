"""The nodes that run on a store, and how their work stands."""
