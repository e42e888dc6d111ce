"""The base of the monitors that contact something. The endpoint is what is watched, so its silence is a failure."""

import time
from abc import abstractmethod
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from pulsvault.config import Mark, Port
from pulsvault.errors import Invalid
from pulsvault.inputs import host_name
from pulsvault.links import host_and_port
from pulsvault.outbound.deadline import DEFAULT_SECONDS, deadline
from pulsvault.outbound.failures import Unreachable, unreachable
from sources.check import Finding, Outcome, Probe

# A check that ends this long after its deadline was not running meanwhile, so it proves nothing.
STALLED_SECONDS = 1

Host = Annotated[str, StringConstraints(max_length=300), AfterValidator(host_name), Mark.ENDPOINT]


class Monitor(Probe):
    timeout_seconds: Annotated[
        int, Field(ge=1, le=int(DEFAULT_SECONDS), title="Time limit in seconds"), Mark.ADVANCED
    ] = int(DEFAULT_SECONDS)

    @abstractmethod
    def probe(self) -> Finding:
        """May raise `Unreachable`, `OSError` or the guard's `Refused`."""

    def run(self) -> Finding:
        started = time.monotonic()
        try:
            with deadline(self.timeout_seconds):
                return self.probe()
        except (Unreachable, OSError) as error:
            failure = error if isinstance(error, Unreachable) else unreachable(error)
            if failure.is_ours:
                raise failure from None
            if time.monotonic() - started > self.timeout_seconds + STALLED_SECONDS:
                return Finding(Outcome.INCONCLUSIVE, "PulsVault itself stood still during the check")
            return Finding(Outcome.FAILED, f"{self.host_shown()} could not be reached", str(failure))

    def host_shown(self) -> str:
        return self.target()


class PortMonitor(Monitor):
    host: Host
    port: Port

    @model_validator(mode="before")
    @classmethod
    def _split_address(cls, given: Any) -> Any:
        """A URL or host:port, pasted as the host, gives the port too."""
        text = given.get("host") if isinstance(given, dict) else None
        if not isinstance(text, str) or not ("/" in text or "]:" in text or text.count(":") == 1):
            return given
        try:
            address = urlsplit(text.strip() if "//" in text else f"//{text.strip()}")
            return given | {"host": address.hostname or ""} | ({"port": address.port} if address.port else {})
        except ValueError:
            raise Invalid({"host": "Enter a host name, with or without :port after it."}) from None

    def target(self) -> str:
        return host_and_port(self.host, self.port)
