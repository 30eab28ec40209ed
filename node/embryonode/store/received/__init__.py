"""Objects as they come in, and the embryos that they are filed under."""
