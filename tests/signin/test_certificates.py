import ssl
import subprocess

import pytest

from prelude.errors import UsageError
from tests.servers import Server


def openssl(folder, line):
    subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def target(tmp_path):
    """It takes only the certificate in `ann.pem`, which `ann.p12` holds too."""
    for name in ("server", "ann"):
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        new += " -addext subjectAltName=DNS:localhost"
        openssl(tmp_path, f"{new} -subj /CN={name} -keyout {name}.key -out {name}.crt")
    (tmp_path / "ann.pem").write_text((tmp_path / "ann.key").read_text() + (tmp_path / "ann.crt").read_text())
    openssl(tmp_path, "pkcs12 -export -in ann.crt -inkey ann.key -out ann.p12 -passout pass:sesame")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ann.crt")
    context.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED

    class Secure(Server):
        def get_request(self):
            plain, address = super().get_request()
            return context.wrap_socket(plain, server_side=True), address

    server = Secure(lambda request: (200, "ok"))
    yield {"host": f"https://localhost:{server.port}", "ca_file": "server.crt"}
    server.stop()


@pytest.mark.parametrize("name", ["ann.pem", "ann.p12"])
async def test_the_proxy_shows_a_client_certificate_that_no_sandbox_holds(tester, target, tmp_path, name):
    environ = {"PRELUDE_SECRET_CERT": str(tmp_path / name), "PRELUDE_SECRET_CERT_PASSPHRASE": "sesame"}
    assert await tester(target, environ=environ).code(target["host"], user=None) != 200
    run = tester(target | {"client_certificate": "PRELUDE_SECRET_CERT"}, environ=environ)
    assert await run.code(target["host"], user=None) == 200
    assert run.job.egress.vault.environment == {}


@pytest.mark.parametrize("name", ["ann.crt", "ann.p12"])
async def test_a_file_without_a_usable_key_is_named(tester, target, tmp_path, name):
    with pytest.raises(UsageError, match="must hold both a certificate and its key"):
        tester(
            target | {"client_certificate": "PRELUDE_SECRET_C"},
            environ={"PRELUDE_SECRET_C": str(tmp_path / name)},
        )
