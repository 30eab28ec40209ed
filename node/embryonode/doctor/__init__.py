"""Checks an installation, and says how to mend each fault. It writes to no peer."""
