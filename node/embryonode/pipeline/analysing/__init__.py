"""From an embryo's stored images, through the analysis worker, to its report."""
