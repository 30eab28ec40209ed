"""The types that cross stage boundaries. They know nothing of any stage."""
