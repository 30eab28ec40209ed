"""The DICOM listener: C-ECHO, C-STORE and storage commitment results. Nothing is decoded here."""

from embryonode.intake.listener.admission import Admission
from embryonode.intake.listener.offer import IMAGE_CLASSES, REPORT_CLASSES
from embryonode.intake.listener.server import Limits, Listener

__all__ = ["IMAGE_CLASSES", "REPORT_CLASSES", "Admission", "Limits", "Listener"]
