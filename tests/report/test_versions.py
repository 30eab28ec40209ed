from pydicom.uid import UID

from tests.report.samples import FINDINGS, analysis_of, report_of


def test_the_uid_is_the_same_for_the_same_content_and_only_then():
    first = report_of()
    others = [report_of(after=first), report_of(analysis_of(FINDINGS[:1])), report_of(uid="2.25.9")]
    assert UID(first.uid).is_valid
    assert report_of().uid == first.uid
    assert len({report.uid for report in (first, *others)}) == 4
