import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.errors import EmbryonodeError
from embryonode.exports.manifests.tables import read_table


def table(folder, content):
    (path := folder / "table.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return read_table(path, ["file"], {"path": "file"})


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("file,pixel_size_um\né.jpg,0.5\n", 2),
        ("\ufeffFILE;Pixel size (µm)\r\né.jpg;0,5\r\n;\r\n", 2),
        ('Export "March, all; dishes\n\nPath\tPixelSizeUm\n\n é.jpg \t.5', 5),
        ('sep=,\nfile, --pixel-size-um,,\né.jpg, "0,500",,\nfile, --pixel-size-um,,\n', 3),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, line, tmp_path):
    [row] = table(tmp_path, content)
    assert (row.line, row["file"], row.number("pixel_size_um")) == (line, "é.jpg", 0.5)
    assert (row["absent"], row.number("absent")) == ("", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row with the column file"),
        ("file,n,N\na,1,2", "line 1: two columns are n"),
        ("file,n\na,1,5", "line 2: it has more cells"),
        ('file,n\n\na,"1,234"', "line 3: .*Write 1.234 or 1234"),
        ("file,n\na,nan", "line 2: n is 'nan', which is not a number"),
        ("file,n\né,1".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_line_and_cause(content, message, tmp_path):
    with pytest.raises(EmbryonodeError, match=message):
        table(tmp_path, content)[0].number("n")


@given(
    cells=st.lists(st.text('aé ,;\t|"\n', max_size=8).map(lambda text: f"a{text}a"), max_size=5),
    separator=st.sampled_from(",;\t|"),
)
def test_any_cells_survive_any_separator(cells, separator, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(
            [["note", "file"], *zip(cells, cells, strict=True)]
        )
    assert [row["file"] for row in read_table(path, ["file"])] == cells
