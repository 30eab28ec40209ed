import pytest
from openpyxl import Workbook

from embryonode.exports.manifests.workbooks import read_workbook


@pytest.mark.parametrize(
    ("shown_as", "text"),
    [
        ("General", "4711"),
        ("#,##0.00", "4711"),
        ('0" min"', "4711"),
        ("000000", "004711"),
        ("000-000", "004-711"),
        (r"0\-0", "471-1"),
        ('"P0"00000', "P004711"),
    ],
)
def test_an_id_that_a_format_completes_is_read_as_it_shows(tmp_path, shown_as, text):
    book = Workbook()
    book.active["A1"] = 4711
    book.active["A1"].number_format = shown_as
    book.save(tmp_path / "wells.xlsx")
    assert read_workbook(tmp_path / "wells.xlsx") == {"Sheet": [[text]]}
