"""What is released when, and what follows a report: a summary, pictures and deliveries."""
