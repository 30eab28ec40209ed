"""What is particular to each kind of model: its data, its loss and its scores."""
