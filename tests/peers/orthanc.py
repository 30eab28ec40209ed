"""A real PACS: `with running_orthanc(tmp_path) as orthanc`."""

import json
import os
import subprocess
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import httpx
import pydicom

from tests.peers.waiting import free_port, wait_for
from tests.requirements import program, require

DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


class Orthanc:
    ae_title = "ORTHANC"

    def __init__(self, http, dicom_port):
        self.http = http
        self.dicom_port = dicom_port
        self.dicomweb_url = str(http.base_url.join("/dicom-web"))

    def add_modality(self, ae_title, port=104, **settings):
        """Let this AE title on loopback store here, and receive forwards at `port`."""
        body = {"AET": ae_title, "Host": "127.0.0.1", "Port": port, **settings}
        self.http.put(f"/modalities/{ae_title}", json=body).raise_for_status()

    def upload(self, path):
        self.http.post("/instances", content=path.read_bytes()).raise_for_status()

    def instances(self, **query):
        """Orthanc's IDs of the instances that match, for example `Modality="SR"`."""
        body = {"Level": "Instance", "Query": query}
        return self.http.post("/tools/find", json=body).raise_for_status().json()

    def fetch(self, instance):
        """The Part 10 bytes."""
        return self.http.get(f"/instances/{instance}/file").raise_for_status().content

    def dataset(self, instance):
        return pydicom.dcmread(BytesIO(self.fetch(instance)))

    def forward(self, ae_title, instances):
        """C-STORE to a modality, returning once it has acknowledged them all."""
        body = {"Resources": list(instances), "Synchronous": True}
        self.http.post(f"/modalities/{ae_title}/store", json=body).raise_for_status()


def tls_settings(ca_file, certificate, key):
    """DICOM over TLS. To make it call so too, add a modality with `UseDicomTls=True`."""
    return {
        "DicomTlsEnabled": True,
        "DicomTlsTrustedCertificates": str(ca_file),
        "DicomTlsCertificate": str(certificate),
        "DicomTlsPrivateKey": str(key),
        "DicomTlsRemoteCertificateRequired": True,
    }


def dcmtk_environment(no_delay):
    """As shipped, DCMTK and Orthanc leave Nagle's algorithm on, and wait 40 ms for each image."""
    shipped = {name: value for name, value in os.environ.items() if name != "TCP_NODELAY"}
    return shipped | {"TCP_NODELAY": "1"} if no_delay else shipped


@contextmanager
def running_orthanc(
    folder, *, dicom_port=None, http_port=None, dicomweb=False, no_delay=True, **settings
):
    """Only modalities added with `add_modality` may store, since it listens on every interface.

    `settings` are keys of Orthanc's configuration, such as those from `tls_settings`.
    """
    executable = program("Orthanc", "orthanc")
    if dicomweb:
        require(DICOMWEB_PLUGIN.exists(), "no DICOMweb plugin (Debian package orthanc-dicomweb)")
        settings = {"Plugins": [str(DICOMWEB_PLUGIN)], **settings}
    folder.mkdir(parents=True, exist_ok=True)
    http_port, dicom_port = http_port or free_port(), dicom_port or free_port()
    configuration = folder / "orthanc.json"
    configuration.write_text(
        json.dumps(
            {
                "StorageDirectory": str(folder / "orthanc-storage"),
                "IndexDirectory": str(folder / "orthanc-storage"),
                "HttpPort": http_port,
                "DicomPort": dicom_port,
                "DicomAet": Orthanc.ae_title,
                "RemoteAccessAllowed": False,
                "DicomAlwaysAllowStore": False,
                "DicomCheckModalityHost": True,
                "DicomCheckCalledAet": True,
                **settings,
            }
        )
    )
    log = folder / "orthanc.log"
    process = subprocess.Popen(
        [executable, f"--logfile={log}", configuration], env=dcmtk_environment(no_delay)
    )
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{http_port}", timeout=300, trust_env=False
        ) as http:

            def answers():
                assert process.poll() is None, log.read_text()
                try:
                    return http.get("/system").is_success
                except httpx.TransportError:
                    return False

            wait_for(answers, "Orthanc to start")
            yield Orthanc(http, dicom_port)
    finally:
        process.kill()
        process.wait()
