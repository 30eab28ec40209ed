import re
from ipaddress import ip_address

import pytest

from embryonode.config import load_config
from embryonode.errors import EmbryonodeError
from tests.requirements import ROOT


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "node.toml").write_text(text)
        return load_config(tmp_path / "node.toml").dicom

    return load


def test_the_manuals_senders_have_their_own_addresses_and_timers(load, tmp_path):
    senders, tls, _ = re.findall(
        r"```toml(.*?)```", (ROOT / "docs/reference/receiving.md").read_text(), re.S
    )
    dicom = load(senders)
    assert dicom.admits("WORKSTATION", ip_address("192.0.2.1"))
    assert dicom.admits("INCUBATOR1", ip_address("10.0.8.200"))
    assert dicom.admits("PACS", ip_address("10.0.4.17"))
    assert not dicom.admits("PACS", ip_address("10.0.8.200"))
    assert not dicom.admits("PACS", ip_address("::1"))
    assert not dicom.admits("OTHER", ip_address("10.0.4.17"))
    assert [dicom.quiet_seconds_for(each) for each in ("PACS", "INCUBATOR1", "")] == [120, 5, 5]
    assert load(tls).tls_key == tmp_path / "tls/node.key"


def test_padding_is_no_part_of_a_title_and_a_timer_may_be_zero(load):
    dicom = load('dicom.allowed_senders = [{ae_title = "PACS  ", quiet_seconds = 0}]')
    assert dicom.admits("PACS", ip_address("127.0.0.1"))
    assert dicom.quiet_seconds_for("PACS") == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('allowed_senders = [{ae_title = "A", addresses = ["pacs.example"]}]', "host name"),
        ('allowed_senders = [{ae_title = "A", addresses = ["10.0.0.1/24"]}]', "10.0.4.0/24"),
        ('allowed_senders = [{ae_title = "A", addresses = "10.0.0.1"}]', "must be a list"),
        ('allowed_senders = ["A", {ae_title = "A", quiet_seconds = 1}]', "names A twice"),
        ('allowed_senders = ["A TITLE THAT IS TOO LONG"]', "1 to 16"),
        ('tls_ca_file = "ca.pem"', "tls_certificate"),
        ('host = "::"\ntls_certificate = "a"\ntls_key = "b"', "allowed_senders"),
    ],
)
def test_a_mistake_is_named(keys, message, load):
    with pytest.raises(EmbryonodeError, match=message):
        load(f"[dicom]\n{keys}")
