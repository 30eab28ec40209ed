"""Runs a vendor's plugin in a process of its own. The other half is `embryonode.sdk.hosting`."""
