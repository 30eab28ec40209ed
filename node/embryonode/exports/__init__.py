"""Files in: what incubators and cameras export, read as embryos and converted to DICOM."""
