"""Jobs for the admin commands to look at, sent as the test grid's user sends them."""

import json

from tests.waiting import eventually

USER = "/O=TestGrid/CN=Test User"
LONG = {"executable": "/bin/sleep", "arguments": ["600"]}
QUICK = {"executable": "/bin/true"}


def ask(service, path, *options, token=False):
    """The JSON of the answer, be it a job or a failure."""
    variables = service.environment
    login = ["--cert", variables["X509_USER_PROXY"]]
    if token:
        login = ["--oauth2-bearer", (service.grid / "token").read_text().strip()]
    curl = ["curl", "-sS", "--noproxy", "*", "--capath", variables["X509_CERT_DIR"], *login]
    return json.loads(service.run(*curl, *options, f"{service.url}/api/v1/{path}").stdout)


def submit(service, spec, token=False):
    return ask(service, "jobs", "--json", json.dumps(spec), token=token)


def wait_until(service, job, state):
    eventually(lambda: service.gridce.json("trace", job["id"])["state"] == state)
