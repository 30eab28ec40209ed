"""From signed reviews to a clinic's own models."""
