"""Medplum's FHIR router, in memory: `with running_medplum() as medplum`. Not a whole server."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.requirements import program, require

HERE = Path(__file__).parent


class Medplum:
    def __init__(self, http):
        self.http = http
        self.url = str(http.base_url)

    def add_patient(self, system, value, **elements):
        identifier = [{"system": system, "value": value}]
        return self.create({"resourceType": "Patient", "identifier": identifier, **elements})

    def create(self, resource):
        return self._send("POST", f"/{resource['resourceType']}", resource)

    def update(self, resource):
        return self._send("PUT", f"/{resource['resourceType']}/{resource['id']}", resource)

    def transact(self, bundle):
        return self._send("POST", "/", bundle)

    def search(self, resource_type, **parameters):
        found = self.http.get(f"/{resource_type}", params={"_count": 1000, **parameters})
        return [entry["resource"] for entry in found.raise_for_status().json().get("entry", [])]

    def faults(self, resource):
        """What `@medplum/core` and npm's `fhir` find wrong."""
        return self._send("POST", "/$validate", resource)

    def clear(self):
        self._send("POST", "/$clear", {})

    def _send(self, method, path, body):
        response = self.http.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json()


@contextmanager
def running_medplum():
    node = program("node", "nodejs")
    require((HERE / "node_modules/@medplum").is_dir(), "run `npm ci --prefix tests/peers`")
    # Node 20 has WebSocket, which @medplum/core imports, only behind the flag.
    command = [node, "--experimental-websocket", "--no-warnings", HERE / "medplum.mjs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            port = process.stdout.readline()
            assert port, "Medplum's router did not start"
            url = f"http://127.0.0.1:{int(port)}"
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                yield Medplum(http)
        finally:
            process.kill()
