"""DICOM in: the listener, what a header says, and which images are one embryo."""
