from importlib import import_module
from typing import Any


def first_to_expire(pem: str) -> tuple[Any, bool]:
    """The first of these certificates to expire, and whether it is the first in the chain. May raise `ValueError`."""
    x509 = import_module("cryptography.x509")  # 3 MB that many installations never need
    try:
        chain = x509.load_pem_x509_certificates(pem.encode())
    except x509.InvalidVersion:
        raise ValueError from None
    first = min(chain, key=lambda certificate: certificate.not_valid_after_utc)
    return first, first is chain[0]
