"""The coarse detector, which finds the embryo in a field."""
