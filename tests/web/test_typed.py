from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.errors import EmbryonodeError
from embryonode.web.typed import past_moment

BERLIN, NOW = ZoneInfo("Europe/Berlin"), datetime(2026, 11, 2, 23, 30, tzinfo=UTC)


def read(text):
    return past_moment("It", text, BERLIN, NOW)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-11-02 14:30", " 2026-11-02T14:30 ", "2.11.2026 14.30", "2 Nov 2026 2:30 pm"),
        *("2026/11/02 14h30", "Yesterday at 14:30", "2026-11-02 13:30Z", "Nov 2, 2026 2:30PM"),
        *("2026-11-02 08:30 -05:00", "2026-11-02 15:30 UTC+2", "14:30 2 Nov 2026"),
        *("2026-11-02 14:30:00", "2026-11-02\N{NO-BREAK SPACE}14:30", "20261102T133000Z"),
    ],
)
def test_a_time_is_read_as_people_type_it(text):
    assert read(text).isoformat() == "2026-11-02T14:30:00+01:00"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("02/11/2026 14:30", "day and month"),
        ("2026-11-02", "time of day"),
        ("14:30", "four-digit year"),
        ("2026-10-25 02:30", "clocks changed"),
        ("2026-03-29 02:30", "clocks changed"),
        ("today 9:00", "in the future"),
        ("2026-11-02 14:30 EST", "offset from UTC"),
        ("1026-11-02 14:30", "Check its year"),
    ],
)
def test_a_time_that_is_in_doubt_is_refused(text, told):
    with pytest.raises(EmbryonodeError, match=told):
        read(text)


def test_hours_are_counted_across_a_change_of_the_clocks():
    assert (read("2026-10-26 12:00") - read("2026-10-24 12:00")).total_seconds() == 49 * 3600


@given(
    st.text("0123456789 :-+./TZapm", max_size=26), st.sampled_from(["", "2026-01-02 ", "today "])
)
def test_any_text_gives_a_past_time_or_a_message(text, start):
    try:
        year = read(start + text).year
    except EmbryonodeError as error:
        year = 2026 if str(error).startswith("It ") else None
    assert year in range(1978, 2027)
