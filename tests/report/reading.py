"""An SR as highdicom reads it back."""

from io import BytesIO

import highdicom

from embryonode.report.dicom.structured_report import encode


def read(report):
    return highdicom.sr.srread(BytesIO(encode(report)))


def items(report, code):
    """The values in one finding's group, by the meaning of their names."""
    [group] = [
        group
        for group in read(report).content.get_image_measurement_groups()
        if group.tracking_identifier == f"E3 {code}"
    ]
    values = {}
    for item in group[0].ContentSequence:
        value = item.value
        values.setdefault(item.name.meaning, []).append(getattr(value, "meaning", value))
    return values
