"""What is new in a folder that an incubator exports to."""
