"""The built-in plugins. Like a vendor's, they import only `embryonode.sdk` of the node."""
