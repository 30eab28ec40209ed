"""The one place that joins the stages: intake, store, analysis, rationale, report, delivery."""
