"""ORU^R01 over a real socket, read back by hl7apy."""

import re
import socket
from base64 import b64decode
from itertools import repeat
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from embryonode.delivery.hl7 import Hl7Destination
from embryonode.delivery.hl7.acknowledgements import await_acceptance
from embryonode.delivery.outcomes import (
    DeliveryError,
    HeldError,
    RefusedError,
    ShutOutError,
    TransientError,
)
from embryonode.delivery.settings.ehr import Hl7Settings
from embryonode.domain.attachments import Rendered
from embryonode.domain.embryo import Patient
from embryonode.domain.wording import printable
from embryonode.report.attachments import attachments_of
from embryonode.report.hl7.encoding import number, text
from embryonode.transport.settings import Certificates
from embryonode.transport.tls import server_context
from tests.peers.certificates import Authority
from tests.peers.mllp import acknowledgement, framed, receiving_hl7, segments, validated
from tests.report.samples import PATIENT, awkward_reports, report_of
from tests.report.signatures import (
    ENTRIES,
    awkward_signatures,
    following,
    graded,
    signed,
    withdrawal_of,
)
from tests.report.summaries import summary_of

MACHINE = graded()
SIGNED = signed(MACHINE, ENTRIES)
ESCAPES = {"F": "|", "S": "^", "R": "~", "T": "&", "E": "\\", ".br": "\n", "X2222": '""'}


@pytest.fixture
def lis():
    with receiving_hl7() as receiver:
        yield receiver


def at(lis, zone="Europe/Paris", **keys):
    known = {"name": "lis", "kind": "hl7", "host": "127.0.0.1", "port": lis.port, "release": "all"}
    known |= {"issuers": {"CLINIC": "CLINIC^2.25.42^ISO"}}
    return Hl7Destination(Hl7Settings(**known | keys), ZoneInfo(zone))


def sent(lis, *documents, **keys):
    for each in documents:
        at(lis, **keys).deliver(each)
    return [validated(raw) for raw in lis.received[-len(documents) :]]


def field(message, name):
    [segment] = segments(message, name[:3].upper())
    return getattr(segment, name).to_er7()


def results(message):
    """The type, value and status, by the first code in OBX-3."""
    found = segments(message, "OBX")
    parts = ([getattr(each, f"obx_{n}") for n in (3, 2, 5, 11)] for each in found)
    return {code.to_er7().split("^")[0]: tuple(e.to_er7() for e in rest) for code, *rest in parts}


def unescaped(value):
    return re.sub(r"\\(.+?)\\", lambda found: ESCAPES[found[1]], value)


def test_a_report_names_its_patient_and_says_in_a_result_that_it_is_unreviewed(lis):
    [message] = sent(lis, report_of(), receiving_application="LIS", sending_facility="IVF")
    header = [field(message, f"msh_{n}") for n in (3, 4, 5, 9, 11, 12, 18)]
    assert header == ["EMBRYONODE", "IVF", "LIS", "ORU^R01^ORU_R01", "P", "2.5.1", "UNICODE UTF-8"]
    patient = [field(message, f"pid_{n}") for n in (3, 5, 7, 8)]
    assert patient == ["MRN-4711^^^CLINIC&2.25.42&ISO^MR", "Müller^Zoë^^^^^^A", "19880412", "F"]
    found = results(message)
    assert re.match("Embryo E3. .*research use, not reviewed", found["en:notice"][1])
    assert (field(message, "obr_25"), found["t2"]) == ("P", ("NM", "25.8", "P"))
    assert found["symmetry"] == ("CE", "symmetry:0^Class 0^99EMBRYO", "P")
    rationale = unescaped(re.search(r"\|FT\|.*?\|E3\|(.*?)\|", lis.received[0].decode())[1])
    assert "≥ 40 h [istanbul].\nA second line." in rationale
    assert all(each in rationale for each in ("[istanbul] Ahlström", "SHA-256 abab"))
    assert "25.5 to 26 h, confidence 90%" in segments(message, "NTE")[1].nte_3.to_er7()


def test_an_uncertain_or_withheld_finding_has_no_code_or_number_even_where_it_is_mapped(lis):
    mapped = {
        "stage": "STG",
        "stage:4-cell": "FOUR",
        "symmetry:0": {"code": "S0", "display": "Even"},
    }
    [message] = sent(lis, report_of(), code_system="L", codes=mapped)
    found = results(message)
    assert found["STG"] == ("TX", "UNCERTAIN: 4 cells or 3 cells", "P")
    assert found["diameter"] == ("TX", "NO RESULT, withheld: The pixel size is unknown.", "X")
    assert found["symmetry"][1] == "S0^Even^L^symmetry:0^Class 0^99EMBRYO"
    stage = segments(message, "OBX")[1]
    assert (stage.obx_8.to_er7(), stage.obx_3.ce_4.to_er7()) == ("IND", "stage")
    assert b"FOUR" not in lis.received[0]


def test_versions_update_one_order_from_preliminary_to_final_to_corrected(lis):
    amended = signed(SIGNED, {"gardner-icm": "C"})
    others = following(amended, assessment=2), graded(uid="2.25.201")
    messages = sent(lis, MACHINE, SIGNED, amended, *others)
    assert [field(each, "obr_25") for each in messages] == list("PFCPP")
    orders = [field(each, "obr_3") for each in messages]
    assert [orders.index(each) for each in orders] == [0, 0, 0, 3, 4]
    assert len({field(each, "msh_10") for each in messages}) == 5
    final = results(messages[1])
    assert (final["gardner-icm"], final["stage-reversal"][2]) == (
        ("CE", "gardner-icm:D^D^99EMBRYO", "F"),
        "D",
    )
    assert (final["quality"][1], field(messages[1], "obr_32")) == (
        "UNCERTAIN: Good or Poor",
        "ada&Ada Okafor",
    )
    assert b"not reviewed" not in lis.received[1]
    assert results(messages[2])["gardner-te"][::2] == ("TX", "C")


def test_a_repeat_is_the_same_bytes(lis):
    for each in (SIGNED, type(SIGNED).model_validate_json(SIGNED.model_dump_json())):
        at(lis).deliver(each)
    assert lis.received[0] == lis.received[1]


def test_times_are_in_the_sites_zone(lis):
    [message] = sent(lis, MACHINE, zone="America/New_York")
    assert [field(message, each) for each in ("msh_7", "obr_7")] == [
        "20250305060000-0500",
        "20250305020000-0500",
    ]


def test_a_receiver_of_signed_results_hears_nothing_of_the_others(lis):
    with pytest.raises(HeldError, match="Nobody has signed"):
        at(lis, release="signed").deliver(MACHINE)
    assert len(sent(lis, SIGNED, release="signed")) == len(lis.received) == 1
    at(lis, release="signed").withdraw(withdrawal_of(SIGNED, following(SIGNED, assessment=2)))
    assert len(lis.received) == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"id": ""}, "no patient ID"),
        ({"id": "MRN\r4711"}, "control characters"),
        ({"issuer": "OTHER"}, "`issuers`"),
        ({"issuer": ""}, "`assigning_authority`"),
    ],
)
def test_doubt_about_the_patient_id_holds_the_message(lis, change, reason):
    with pytest.raises(HeldError, match=reason):
        at(lis).deliver(report_of(patient=PATIENT.model_copy(update=change)))
    assert lis.received == []


def test_awkward_reports_are_valid(lis):
    reports = [*awkward_reports().values(), awkward_signatures()["hostile-amendment"]]
    unusual = [each for each in reports if each.patient][-3:]
    assert len(sent(lis, *unusual, assigning_authority="HOSPITAL")) == 3


def test_users_text_adds_no_segment_field_or_frame(lis):
    hostile = "a|b^c~d\\e&f\rOBX|9|NM|t2\x1c\r\x0b\\.br\\"
    patient = Patient(id="A|1^2", issuer="CLINIC", name='""^x|y=山田^花子')
    report = signed(graded(identifier=hostile, patient=patient), comment=hostile)
    [message, plain] = sent(lis, report, signed(MACHINE, comment="plain"))
    assert results(message).keys() == results(plain).keys()
    assert lis.received[0].count(b"\r") == lis.received[1].count(b"\r")
    assert lis.received[0].count(b"|") == lis.received[1].count(b"|") - 3  # No birth date or sex.
    pid = lis.received[0].decode().split("\r")[1].split("|")
    assert pid[3].startswith("A\\F\\1\\S\\2^^^")
    assert pid[5] == "\\X2222\\^x\\F\\y^^^^^^A~山田^花子^^^^^^I"


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from('|^~\\&"\r\x0b\x1cEF.é≥山') | st.characters()))
@example('""')
def test_escaped_text_reads_back_as_it_was(words):
    assert not re.search("[|^~&\x00-\x1f]", text(words))
    assert unescaped(text(words)) == printable(words)


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e14, 1e14))
def test_a_number_is_written_in_full_within_16_characters(value):
    assert re.fullmatch(r"(?=.{1,16}$)-?\d+(\.\d+)?", number(value))
    assert float(number(value)) == pytest.approx(value, rel=1e-7, abs=1e-12)


def test_a_summary_is_an_order_of_its_own_that_names_each_embryo_in_words(lis):
    [message] = sent(lis, summary_of())
    found = results(message)
    assert (list(found), field(message, "obr_25")) == (["en:notice", "en:cohort"], "P")
    assert all(name in found["en:cohort"][1] for name in ("E1", "E2", "E3", "E4"))


def test_the_pdf_is_sent_only_if_asked_for_and_never_under_the_results_order(lis):
    pages = [Rendered(attachment=each, content=b"%PDF|\r\xff") for each in attachments_of(SIGNED)]
    at(lis).attach(SIGNED, pages)
    [report] = sent(lis, SIGNED)
    at(lis, pdf=True).attach(SIGNED, pages)
    at(lis, pdf=True).withdraw(withdrawal_of(SIGNED))
    pdf, *withdrawn = map(validated, lis.received[1:])
    kind, value, status = results(pdf)["en:pdf"]
    assert (kind, status, b64decode(value.split("^")[4])) == ("ED", "F", b"%PDF|\r\xff")
    orders = [field(each, "obr_3") for each in (report, pdf, *withdrawn)]
    assert [orders.index(each) for each in orders] == [0, 1, 0, 1]


def test_a_withdrawal_marks_every_result_wrong_in_each_order_even_if_one_is_refused(lis):
    later = following(SIGNED, assessment=2)
    codes = iter(["AE", "AA"])
    lis.answer = lambda control_id: [acknowledgement(next(codes), control_id)]
    with pytest.raises(RefusedError):
        at(lis).withdraw(withdrawal_of(MACHINE, SIGNED, later))
    messages = [validated(each) for each in lis.received]
    assert [field(each, "obr_25") for each in messages] == ["C", "X"]
    assert {"stage-reversal", "gardner-te", "en:rationale"} < results(messages[0]).keys()
    [(kind, words, status)] = {each for one in messages for each in results(one).values()}
    assert (kind, status, words.endswith("Do not use this result.")) == ("TX", "W", True)
    assert b"Lindqvist" not in b"".join(lis.received)


@pytest.mark.parametrize(
    ("code", "rest", "outcome", "words"),
    [
        ("AE", "", RefusedError, "answered AE"),
        ("AR", "", ShutOutError, "answered AR"),
        ("CE", "", ShutOutError, "answered CE"),
        ("CR", "", RefusedError, "answered CR"),
        ("AR", "\rERR||MSH^1^12|203^^HL70357|E", RefusedError, "unsupported version in MSH-12"),
        ("AE", "\rERR|||207|E", ShutOutError, "internal error"),
        ("AE", "|No MRN-4711\rERR||PID^1^3|204^Müller|E||||MRN-4711", HeldError, "unknown patient"),
        ("AE", "\rERR|PID^1^3^204&MRN-4711", HeldError, "order in PID-3"),
    ],
)
def test_a_refusal_is_told_by_its_codes_and_never_in_the_receivers_words(
    lis, code, rest, outcome, words
):
    lis.answer = lambda control_id: [acknowledgement(code, control_id, rest)]
    with pytest.raises(outcome, match=words) as failure:
        at(lis).deliver(MACHINE)
    assert failure.type is outcome
    assert not re.search("4711|ller", str(failure.value))
    assert lis.received[0].split(b"|")[9].decode() in str(failure.value)


def test_an_acknowledgement_counts_in_any_pieces_and_after_one_of_another_message(lis):
    def answer(control_id):
        both = acknowledgement("AE", "old") + acknowledgement("AA", control_id)
        return [bytes([each]) for each in both.replace(b"\rMSA", b"\r\nMSA")]

    lis.answer = answer
    at(lis).deliver(MACHINE)
    assert len(lis.received) == 1


def test_a_commit_is_enough_unless_the_applications_answer_was_asked_for(lis):
    lis.answer = lambda control_id: [acknowledgement(code, control_id) for code in ("CA", "AE")]
    at(lis, acknowledgement="commit").deliver(MACHINE)
    with pytest.raises(RefusedError, match="AE"):
        at(lis, acknowledgement="application").deliver(MACHINE)
    assert [raw.split(b"|")[14:16] for raw in lis.received] == [[b"AL", b"NE"], [b"AL", b"AL"]]


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        ([], "closed the connection"),
        ([acknowledgement("AA", "another")], "closed the connection"),
        ([acknowledgement("AA", "")], "closed the connection"),
        ([framed("HTTP/1.1 400")], "not an HL7 acknowledgement"),
        (repeat(bytes(1 << 16)), "1 MB"),
        (None, "timed out"),
    ],
)
def test_no_answer_to_this_message_is_a_failure(lis, pieces, words):
    lis.answer = lambda _: pieces
    with pytest.raises(TransientError, match=words):
        at(lis, timeout_seconds=30 if pieces is not None else 0.2).deliver(MACHINE)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(["MSH", "|", "^~\\&", "\r", "MSA", "ERR", "AA", "^", "&", "\\", "X"]))
)
def test_no_garbled_answer_crashes_or_is_taken_for_acceptance(parts):
    for start in ("", "MSH|^~\\&|\rMSA|", "MSH|^~\\&|\rMSA|AE|1\rERR|"):
        with pytest.raises(DeliveryError):
            await_acceptance([(start + "".join(parts)).encode()], "1", commit_suffices=True)


def test_tls_checks_both_sides_and_a_check_finds_each_fault_without_a_message(tmp_path):
    authority = Authority(tmp_path)
    with receiving_hl7(server_context(Certificates(**authority.keys_for("lis")))) as lis:
        with pytest.raises(TransientError, match=r"not trusted.*`tls_ca_file`"):
            at(lis, tls=True).check()
        for keys in ({}, {"tls": True, "tls_ca_file": authority.file}):
            with pytest.raises(TransientError):
                at(lis, **keys).deliver(MACHINE)
        destination = at(lis, tls=True, **authority.keys_for("node"))
        assert ("with TLS" in destination.check(), lis.received) == (True, [])
        destination.deliver(MACHINE)
        assert len(lis.received) == 1


def test_a_receiver_that_is_down_is_named(lis):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        with pytest.raises(TransientError, match=r"127.0.0.1:\d+: Connection refused. Check"):
            at(lis, port=unopened.getsockname()[1]).check()


def test_a_withdrawal_that_is_rejected_for_now_is_not_given_up_with_one_that_is_refused(lis):
    codes = iter(["AE", "AR"])
    lis.answer = lambda control_id: [acknowledgement(next(codes), control_id)]
    with pytest.raises(ShutOutError):
        at(lis).withdraw(withdrawal_of(SIGNED, following(SIGNED, assessment=2)))
