import multiprocessing
import socket
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.web.server import running_console
from tests.peers.waiting import free_port
from tests.requirements import program

OPTIONS = {"trust_env": False, "timeout": 120}


def configured(stages, **web):
    return Config(data_dir=stages.config.data_dir, web=web)


def test_a_port_in_use_is_named(stages):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        named = pytest.raises(EmbryonodeError, match=f"127.0.0.1:{port}: Address already in use")
        with named, running_console(configured(stages, port=port)):
            pass


def test_over_tls_it_logs_no_search_survives_a_crash_and_stops(stages, tmp_path, admit, capfd):
    certificate, key, port = tmp_path / "certificate.pem", tmp_path / "key.pem", free_port()
    make = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([program("openssl", "openssl"), *make.split(), *files], check=True)
    url = f"https://127.0.0.1:{port}"
    config = configured(stages, port=port, url=url, tls_certificate=certificate, tls_key=key)
    options = OPTIONS | {"verify": ssl.create_default_context(cafile=certificate)}
    link = f"/login/once?secret={admit(kind='one-time')[1]}"
    others = set(multiprocessing.active_children())
    with running_console(config) as console, httpx.Client(base_url=url, **options) as client:
        assert console.address() == url
        answer = client.get(link)
        assert answer.headers["set-cookie"].startswith("__Host-embryonode=")
        assert {"Secure", "HttpOnly"} <= set(answer.headers["set-cookie"].split("; "))
        assert "strict-transport-security" in answer.headers
        client.get("/?q=Testerson")
        [process] = set(multiprocessing.active_children()) - others
        assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()
        process.kill()
        process.join()
        assert client.get("/api/me").json()["name"] == "embryologist"
    assert set(multiprocessing.active_children()) == others
    assert "Testerson" not in "".join(capfd.readouterr())
    socket.create_server(("127.0.0.1", port)).close()


def test_behind_a_proxy_it_believes_only_the_proxy(stages, trail):
    port = free_port()
    web = {"port": port, "url": "https://embryos.example", "trusted_proxies": ["127.0.0.2"]}
    forwarded = {"Host": "embryos.example", "X-Forwarded-Proto": "https"}

    def status(source):
        transport = httpx.HTTPTransport(local_address=source)
        with httpx.Client(transport=transport, headers=forwarded, **OPTIONS) as client:
            headers = {"X-Forwarded-For": "192.0.2.7"}
            return client.post(f"http://127.0.0.1:{port}/login", headers=headers).status_code

    with running_console(configured(stages, **web)) as console:
        console.address()
        assert (status("127.0.0.1"), status("127.0.0.2")) == (421, 401)
    assert [entry.origin for entry in trail()] == ["192.0.2.7"]
