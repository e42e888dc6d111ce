import ssl
from typing import Any

from pulsvault.config import CaCertificate, Port
from pulsvault.outbound import guard
from pulsvault.outbound.deadline import tls_context
from pulsvault.outbound.failures import describe
from sources.certificates import first_to_expire
from sources.check import Finding, Outcome
from sources.monitors.monitor import PortMonitor


class Tls(PortMonitor):
    label = "TLS certificate"

    port: Port = 443
    ca_certificate: CaCertificate = ""

    def probe(self) -> Finding:
        context = tls_context(self.ca_certificate)
        try:
            with (
                guard.connect(self.host, self.port) as plain,
                context.wrap_socket(plain, server_hostname=self.host) as tls,
            ):
                # The public method for this came only with Python 3.13.
                session: Any = vars(tls)["_sslobj"]
                chain = "".join(each.public_bytes() for each in session.get_verified_chain())
        except ssl.SSLCertVerificationError as error:
            return Finding(Outcome.FAILED, f"The certificate of {self.target()} is not valid", describe(error))
        first, is_its_own = first_to_expire(chain)
        which = "" if is_its_own else ". One higher in its chain expires first"
        return Finding(
            Outcome.OK,
            f"The certificate of {self.target()} is valid{which}",
            expires_at=first.not_valid_after_utc,
            lifetime=first.not_valid_after_utc - first.not_valid_before_utc,
        )
