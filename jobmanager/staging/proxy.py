"""A job's proxy, as far as the engine looks into it. The doors check whose it is."""

import time

from cryptography import x509

from gridmodel.causes import Cause
from gridmodel.errors import Refused
from jobmanager.identity.certificates import MALFORMED, expiry

# Its name in the sandbox.
PROXY = "proxy"


def valid_until(pem: bytes) -> float:
    try:
        expires = min(map(expiry, x509.load_pem_x509_certificates(pem)))
    except MALFORMED:
        raise Refused("the proxy holds no readable certificates") from None
    if expires < time.time():
        raise Refused("the proxy has expired", cause=Cause.PROXY_EXPIRED, remedy="make a new one")
    return expires
