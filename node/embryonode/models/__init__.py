"""Model files: what is downloaded, the shared backbone, and trained bundles."""
