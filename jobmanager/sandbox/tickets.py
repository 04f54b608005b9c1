"""The two keys of a wrapper that cannot see its sandbox: its ticket, and its claim's secret."""

import hashlib
import hmac
import os
import re

from jobmanager.sandbox.sandbox import Sandbox

_SECRET = re.compile(rb"secret=([0-9a-f]{32})\n")


def issue(sandbox: Sandbox, ticket: str) -> None:
    sandbox.write("ticket", _digest(ticket.encode()))


def is_ticket(sandbox: Sandbox, key: bytes) -> bool:
    return hmac.compare_digest(sandbox.head("ticket"), _digest(key))


def is_secret(sandbox: Sandbox, key: bytes) -> bool:
    """A claim that was made through a shared home opens no door."""
    secret = secret_in(sandbox.head("claim"))
    return secret is not None and hmac.compare_digest(secret, key) and bool(sandbox.head("ticket"))


def secret_in(claim: bytes) -> bytes | None:
    match = _SECRET.match(claim)
    return match[1] if match else None


def buy_claim(sandbox: Sandbox, claim: bytes, rerunnable: bool) -> bool:
    """Whether this claim now holds. The winner may ask again, having missed the answer."""
    try:
        sandbox.write_durably("claim", claim, os.O_EXCL)
    except FileExistsError:
        if sandbox.head("claim") == claim:
            return True
        if not (rerunnable and _was_interrupted(sandbox)):
            return False
        for name in ("exit", "stdout", "stderr"):
            sandbox.discard(name)
        sandbox.write_durably("claim", claim)
    return True


def _was_interrupted(sandbox: Sandbox) -> bool:
    claim, record = sandbox.report()
    return claim is not None and (record is None or bool(record.signal or record.received))


def _digest(ticket: bytes) -> bytes:
    return hashlib.sha256(ticket).hexdigest().encode()
