"""What is owed to each destination, and what it has."""
