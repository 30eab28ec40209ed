from io import BytesIO

from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset

from embryonode.report.dicom.sr_encoding import CHARACTER_SET, set_content

WORDS = st.sampled_from(["", "odd", "even", "Müller", "胚"])
VALUES = {
    "CodeMeaning": WORDS,
    "TextValue": WORDS,
    "PersonName": WORDS,
    "NumericValue": st.sampled_from(["1", "1.0", 1.5]),
    "GraphicData": st.lists(st.sampled_from([0.0, -0.0, 2.5]), max_size=3),
    "ReferencedSOPInstanceUID": st.sampled_from(["1.2", "1.23"]),
}


def dataset(values):
    made = Dataset()
    for keyword, value in values.items():
        setattr(made, keyword, value)
    return made


def items(more):
    return st.lists(st.fixed_dictionaries({}, optional=VALUES | more).map(dataset), max_size=3)


def written(fill):
    document, file = dataset({"SpecificCharacterSet": CHARACTER_SET}), BytesIO()
    fill(document)
    document.save_as(file, implicit_vr=False, little_endian=True)
    return file.getvalue()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(items({"ContentSequence": items({"ConceptCodeSequence": items({})})}))
def test_the_bytes_are_those_that_pydicom_writes(tree):
    ours = written(lambda document: set_content(document, tree))
    assert ours == written(lambda document: setattr(document, "ContentSequence", tree))
