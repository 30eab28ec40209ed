"""What runs a plugin in a process of its own. It is no part of the API that plugins use."""
