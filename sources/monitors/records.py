"""The `dns` monitor."""

import ipaddress
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from pulsvault.errors import Invalid
from pulsvault.inputs import on_one_line
from pulsvault.outbound import guard
from pulsvault.outbound.deadline import remaining
from sources.check import Finding, Outcome
from sources.monitors.monitor import Host, Monitor

IP_VERSIONS = {"A": 4, "AAAA": 6}
RecordType = Literal["A", "AAAA", "CAA", "CNAME", "MX", "NS", "PTR", "SRV", "TXT"]


def _address_and_port(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        return str(ipaddress.ip_address(text)), 53
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        return str(ipaddress.ip_address(parts.hostname or "")), parts.port or 53
    raise ValueError("Enter an IP address, with or without :port after it.")


def _version(text: str) -> int | None:
    with suppress(ValueError):
        return ipaddress.ip_address(text).version
    return None


def _comparable(value: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(value))
    return " ".join(value.split()).rstrip(".").lower()


def _readings(record: Any) -> set[str]:
    """The ways in which people write this record: whole, or just the host that it points to."""
    if hasattr(record, "strings"):
        return {b"".join(record.strings).decode(errors="replace"), record.to_text()}
    points_to = [getattr(record, name) for name in ("exchange", "target") if hasattr(record, name)]
    return {_comparable(each.to_text()) for each in [record, *points_to]}


class Dns(Monitor):
    label = "DNS record"

    name: Host
    record_type: Annotated[RecordType, BeforeValidator(lambda text: str(text).strip().upper())] = "A"
    expected: Annotated[
        str,
        StringConstraints(max_length=2000),
        AfterValidator(on_one_line),
        Field(title="Expected value", description="One of the records must have it. Blank means that any will do."),
    ] = ""
    resolver: Annotated[
        str,
        StringConstraints(max_length=60),
        AfterValidator(lambda text: text and _address_and_port(text) and text),
        Field(description="An IP address. Blank means this server's own resolver."),
    ] = ""

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if (
            self.expected
            and self.record_type in IP_VERSIONS
            and _version(self.expected) != IP_VERSIONS[self.record_type]
        ):
            raise Invalid({"expected": f"Enter one address of the kind that an {self.record_type} record holds."})
        if _version(self.name) and self.record_type != "PTR":
            raise Invalid({"name": "An IP address has only a PTR record."})
        return self

    def target(self) -> str:
        return self.name

    def probe(self) -> Finding:
        record = f"{self.record_type} record of {self.name}"
        import_module("dns.resolver")  # 3 MB that many installations never need
        dns = import_module("dns")
        resolver = dns.resolver.Resolver(configure=not self.resolver)
        if self.resolver:
            address, resolver.port = _address_and_port(self.resolver)
            resolver.nameservers = guard.vet([address])
        try:
            name = ipaddress.ip_address(self.name).reverse_pointer if _version(self.name) else self.name
            answer = resolver.resolve(f"{name}.", self.record_type, lifetime=remaining())
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            return Finding(Outcome.FAILED, f"There is no {record}")
        except dns.exception.DNSException as error:
            problem = (
                "No answer in time" if isinstance(error, dns.exception.Timeout) else "The resolver failed or refused"
            )
            return Finding(Outcome.FAILED, f"The {record} could not be looked up", problem)
        wanted = self.expected if self.record_type == "TXT" else _comparable(self.expected)
        if wanted and not any(wanted in _readings(each) for each in answer):
            return Finding(Outcome.FAILED, f"The {record} has another value", f"Expected {self.expected}")
        return Finding(Outcome.OK, f"The {record} is in place")
