from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.errors import EmbryonodeError
from embryonode.training import splits
from embryonode.training.datasets import Example


@pytest.fixture
def examples(tmp_path):
    rows = [
        ("a", "e1", "p1"),
        ("b", "e2", "p1"),
        ("c", "e3", "p2"),
        ("c", "e4", "p3"),
        ("d", "e5", "p4"),
    ]
    for index, (content, _, _) in enumerate(rows):
        (tmp_path / str(index)).write_text(content)
    return [Example((tmp_path / str(i),), "lab", *row[1:]) for i, row in enumerate(rows)]


@given(
    st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("xyz")), min_size=1),
    st.integers(2, 5),
)
def test_a_group_is_never_divided_and_folds_are_even(rows, count):
    groups, strata = zip(*rows, strict=True)
    dealt = set(zip(groups, splits.assign_folds(groups, strata, count, 0), strict=True))
    assert len(dealt) == len(set(groups))
    sizes = [sum(fold == number for _, fold in dealt) for number in range(count)]
    assert max(sizes) - min(sizes) <= 1


def test_holding_out_an_embryo_takes_its_siblings_and_duplicates_too(examples):
    assert splits.named(examples, ["E1", "p3"]).tolist() == [True, True, True, True, False]
    with pytest.raises(EmbryonodeError, match="called 'e9'"):
        splits.named(examples, ["e9"])


def test_a_trained_patient_is_recognised_even_in_a_renamed_folder(examples):
    trained = set().union(*splits.group_digests(examples[:1]).values())
    assert splits.unseen(examples[1:], trained) == examples[2:]
    renamed = [replace(example, source="copy") for example in examples]
    assert splits.unseen(renamed, trained) == renamed[2:]
