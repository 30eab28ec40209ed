"""From the stored objects that share a key to one embryo's record."""
