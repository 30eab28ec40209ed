"""From the bytes of a DICOM object to its header and its frames, within limits."""
