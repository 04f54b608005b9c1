"""A stand-in for the ARGO Messaging Service, written from the requests that SSM makes."""

import json
import ssl
import threading
from base64 import b64decode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gridce.testgrid.ca import Credential

TOKEN = "a-throw-away-token"
LARGEST_REQUEST = 1_000_000


@pytest.fixture(scope="session")
def apel_certificates(tmp_path_factory):
    """A directory with a throw-away CA, and certificates for the CE and for a server."""
    directory = tmp_path_factory.mktemp("apel")
    ca = Credential.root("/O=Test/CN=CA")
    (directory / "ca.pem").write_bytes(ca.certificate_pem())
    (directory / "certificates").mkdir()
    for name, content in ca.trust_files("/O=Test/*").items():
        (directory / "certificates" / name).write_bytes(content)
    for name in ("ce", "server"):
        host = ca.issue(f"/O=Test/CN={name}", host="localhost")
        (directory / f"{name}.pem").write_bytes(host.certificate_pem())
        (directory / f"{name}.key").write_bytes(host.key_pem())
    return directory


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        known = (
            self.path == "/v1/service-types/ams/hosts/localhost:authx509" and self.server.knows_us
        )
        self._answer(*((200, {"token": TOKEN}) if known else (404, {"error": "no binding"})))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["x-api-key"] != TOKEN:
            return self._answer(401, {"error": "Unauthorized"})
        if self.path != "/v1/projects/accounting/topics/gLite-APEL:publish":
            return self._answer(404, {"error": "Topic doesn't exist"})
        [message] = json.loads(body)["messages"]
        signed = b64decode(message["data"])
        if len(body) > LARGEST_REQUEST or self.server.too_large in signed:
            return self._answer(413, {"error": "Message size is too large"})
        self.server.received.append((message["attributes"]["empaid"], signed))
        self.server.after_storing()
        return self._answer(200, {"messageIds": [str(len(self.server.received))]})

    def _answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Ams(HTTPServer):
    knows_us = True
    # A message with this text in it is refused.
    too_large = b"nothing"

    def __init__(self, certificates):
        super().__init__(("127.0.0.1", 0), _Handler)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
        tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
        tls.verify_mode = ssl.CERT_REQUIRED
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.endpoint = {"protocol": "ams", "host": "localhost", "destination": "gLite-APEL"}
        self.endpoint |= {"port": self.server_port, "token_port": self.server_port}
        # Each message's name and signed text.
        self.received = []

    def after_storing(self):
        pass


@contextmanager
def serving_ams(certificates):
    with Ams(certificates) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def ams(apel_certificates):
    with serving_ams(apel_certificates) as server:
        yield server
