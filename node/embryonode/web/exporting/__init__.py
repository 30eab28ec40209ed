"""A cohort as PDF or CSV."""
