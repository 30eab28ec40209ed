"""An inference node for IVF laboratories. Plugins import `embryonode.sdk` and nothing else."""
