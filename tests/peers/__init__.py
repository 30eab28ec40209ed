"""Real programs for the node to talk to, and to judge what it writes.

`npm ci --prefix tests/peers` installs the FHIR ones; the DICOM ones are Debian packages.
"""
