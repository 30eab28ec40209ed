"""From the configuration to checked plugins, in the order in which they run."""
