"""The Worklist, Cohort and Embryo pages."""
