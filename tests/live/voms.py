"""Proxies made by the real VOMS and Globus programs, which need no server."""

import os
import shutil
import subprocess

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from tests.live.harness import require


def chain_in(path):
    """The DER certificates of a proxy file, leaf first."""
    certificates = x509.load_pem_x509_certificates(path.read_bytes())
    return [certificate.public_bytes(Encoding.DER) for certificate in certificates]


def voms_proxy_fake(directory, ca_directory, user, server, *options, fqans=None, new_format=True):
    """Write a proxy of `user` with attributes signed by `server`, a VomsServer."""
    require(shutil.which("voms-proxy-fake"), "voms-proxy-fake (voms-clients)")
    host_certificate, host_key = _saved(directory, "server", server.credential)
    return _make_proxy(
        directory,
        ca_directory,
        user,
        "voms-proxy-fake",
        *(["-newformat"] if new_format else []),
        *("-hostcert", host_certificate, "-hostkey", host_key),
        *("-voms", server.vo, "-uri", f"{server.host}:15000"),
        *(word for fqan in fqans or [f"/{server.vo}"] for word in ("-fqan", fqan)),
        *("-rfc", *options),
    )


def grid_proxy_init(directory, ca_directory, user, *options):
    require(shutil.which("grid-proxy-init"), "grid-proxy-init (globus-proxy-utils)")
    return _make_proxy(directory, ca_directory, user, "grid-proxy-init", "-bits", "2048", *options)


def _make_proxy(directory, ca_directory, user, *command):
    certificate, key = _saved(directory, "user", user)
    proxy = directory / "made-proxy.pem"
    done = subprocess.run(
        [*command, "-cert", certificate, "-key", key, "-certdir", ca_directory, "-out", proxy],
        env={"PATH": os.environ["PATH"], "HOME": str(directory)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return proxy


def _saved(directory, name, credential):
    certificate, key = directory / f"{name}cert.pem", directory / f"{name}key.pem"
    certificate.write_bytes(credential.certificate_pem())
    certificate.chmod(0o644)
    key.write_bytes(credential.key_pem())
    key.chmod(0o600)
    return certificate, key
