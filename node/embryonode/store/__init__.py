"""What the node keeps: received objects as files, and an index of embryos, reports and work."""
