"""Every part checks the certificate of a real Redis."""

import runpy
import subprocess

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from agents_memory.doctor import parts
from memory_console.embedded.programs import ensure_programs
from memory_console.embedded.servers import bind_error
from memory_console.home import Home
from memory_console.startup import StartupError
from tests.support import ROOT, eventually, free_port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its port, and its own certificate, which is for localhost."""
    programs, folder = ensure_programs(Home.current()), tmp_path_factory.mktemp("redis")
    request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    names = "-addext subjectAltName=DNS:localhost"
    subprocess.run([programs / "openssl", *f"{request} {names}".split()], cwd=folder, check=True)
    port = free_port()
    files = "--tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} {files}"
    with subprocess.Popen([programs / "redis-server", *options.split()], cwd=folder) as process:
        eventually(lambda: bind_error("127.0.0.1", port))
        yield port, folder / "cert.pem"
        process.kill()


def connects(app):
    with app.connection_for_write() as broker:
        try:
            return bool(broker.ensure_connection(max_retries=0))
        except OperationalError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise
            return False


@pytest.mark.parametrize(
    ("address", "verdict"),
    [
        ("localhost:{port}/0", "FAIL"),
        ("localhost:{port}/0?ssl_cert_reqs=CERT_REQUIRED", "FAIL"),
        ("127.0.0.1:{port}/0?ssl_ca_certs={certificate}", "FAIL"),
        ("localhost:{port}/0?ssl_ca_certs={certificate}", "ok"),
        ("localhost:{port}/0?ssl_cert_reqs=CERT_NONE", "note"),
    ],
)
def test_a_certificate_must_be_trusted_and_name_the_host(
    server, settings, monkeypatch, address, verdict
):
    port, certificate = server
    monkeypatch.setenv(
        "REDIS_URL", f"rediss://{address.format(port=port, certificate=certificate)}"
    )
    # The worker and the web server make their apps from this setting.
    settings.REDIS_URL = runpy.run_path(ROOT / "memory_console/settings.py")["REDIS_URL"]
    apps = [
        Celery(broker=settings.REDIS_URL, set_as_current=False, fixups=[]),
        runpy.run_path(ROOT / "memory_console/scheduler.py")["app"],
    ]
    assert list(map(connects, apps)) == [verdict != "FAIL"] * 2
    (finding,) = parts.broker()
    assert (finding.verdict, "ssl_ca_certs" in finding.remedy) == (verdict, verdict != "ok")


def test_a_misspelt_option_does_not_switch_the_check_off(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "rediss://localhost/0?ssl_cert_reqs=require")
    with pytest.raises(StartupError, match="ssl_cert_reqs must be"):
        runpy.run_path(ROOT / "memory_console/scheduler.py")
