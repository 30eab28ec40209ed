"""A report as DICOM: the SR, its pictures and pages, and the note that withdraws them."""
