from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, generate_latest

from embryonode.monitoring.events import MOST_VALUES, EventCounts


def counted(*events, destinations=()):
    registry = CollectorRegistry()
    counts = EventCounts(registry, destinations)
    for event in events:
        counts.count(event)
    return registry


def test_an_attempt_is_counted_and_timed_and_a_destination_starts_at_zero():
    event = {"event": "delivery attempted", "destination": "pacs", "state": "held", "seconds": 0.3}
    value = counted(event, event, destinations=["pacs", "ehr"]).get_sample_value
    attempts = "embryonode_delivery_attempts_total"
    assert value(attempts, {"destination": "pacs", "state": "held"}) == 2
    assert value(attempts, {"destination": "ehr", "state": "failed"}) == 0
    assert value("embryonode_delivery_seconds_sum", {"destination": "pacs"}) == 0.6


def test_labels_are_few_and_short_whatever_is_logged():
    reasons = ["Testerson^Alma", "x" * 65, *(f"reason-{number}" for number in range(500))]
    registry = counted(*({"event": "association rejected", "reason": each} for each in reasons))
    text = generate_latest(registry).decode()
    assert text.count("\nembryonode_associations_rejected_total{") == MOST_VALUES + 1
    assert f'{{reason="other"}} {len(reasons) - MOST_VALUES}' in text
    assert "Testerson" not in text


values = st.none() | st.text() | st.integers(-9, 9) | st.floats() | st.lists(st.text())


@given(st.dictionaries(st.sampled_from(["level", "state", "seconds", "destination"]), values))
def test_no_field_of_an_event_breaks_the_count(fields):
    text = generate_latest(counted({"event": "delivery attempted", **fields})).decode()
    assert text.count("\nembryonode_delivery_attempts_total{") == 1
