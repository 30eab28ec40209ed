"""Embryos that were read from files, written as DICOM."""
