"""What is due for analysis, and the analyses, reports and summaries that came of it."""
