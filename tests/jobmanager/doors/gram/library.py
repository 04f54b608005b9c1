"""Globus's own client library, which Condor-G is built on, as a program that reads JSON lines.

Each line is a function of this module and its arguments, and is answered with one line.
"""

import json
import os
import socket
import ssl
import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_char, c_char_p, c_int, c_void_p
from urllib.parse import urlsplit

ALL_STATES = 0xFFFFF

heard = []


@CFUNCTYPE(None, c_void_p, c_char_p, c_int, c_int)
def _hear(_argument, contact, state, failure):
    heard.append([contact.decode(), state, failure])


def _call(name, *arguments):
    encoded = (each.encode() if isinstance(each, str) else each for each in arguments)
    return getattr(globus, f"globus_gram_client_{name}")(*encoded)


def _query(name, *arguments):
    """The error of the query, or else the job's state and its failure code."""
    state, failure = c_int(), c_int()
    error = _call(name, *arguments, byref(state), byref(failure))
    return (failure.value or error) if error else [state.value, failure.value]


def listen():
    url = c_char_p()
    assert _call("callback_allow", _hear, None, byref(url)) == 0
    return url.value.decode()


def callbacks(contact):
    path = urlsplit(contact).path
    return [news for sender, *news in heard if urlsplit(sender).path == path]


def ping(gatekeeper):
    return _call("ping", gatekeeper)


def submit(gatekeeper, rsl, callback=None, mask=ALL_STATES):
    contact = c_char_p()
    error = _call("job_request", gatekeeper, rsl, mask, callback, byref(contact))
    return [error, contact.value and contact.value.decode()]


def status(contact):
    return _query("job_status", contact)


def cancel(contact):
    return _call("job_cancel", contact)


def signal(contact, number, argument=None):
    return _query("job_signal", contact, number, argument)


def register(contact, callback, mask=ALL_STATES):
    return _query("job_callback_register", contact, mask, callback)


def unregister(contact, callback):
    return _query("job_callback_unregister", contact, callback)


def renew(contact):
    return _call("job_refresh_credentials", contact, None)


def raw(contact, body):
    """What the library cannot be made to send. Gives the failure code, or else the HTTP status."""
    url, context = urlsplit(contact), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.load_cert_chain(os.environ["X509_USER_PROXY"])
    header = f"POST {url.path} HTTP/1.1\r\nHost: {url.hostname}\r\n"
    header += f"Content-Type: application/x-globus-gram\r\nContent-Length: {len(body) + 1}\r\n\r\n"
    with context.wrap_socket(socket.create_connection((url.hostname, url.port), 30)) as tls:
        tls.sendall(f"{header}{body}\0".encode())
        reply = tls.makefile(errors="replace").read()
    _, found, rest = reply.partition("\nfailure-code: ")
    return int(rest.split()[0] if found else reply.split()[1])


if __name__ == "__main__":
    # With threads, callbacks arrive while this one waits for a line.
    os.environ["GLOBUS_THREAD_MODEL"] = "pthread"
    globus = CDLL("libglobus_gram_client.so.3")
    assert (
        globus.globus_module_activate(byref(c_char.in_dll(globus, "globus_gram_client_module")))
        == 0
    )
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), flush=True)
    os._exit(0)
