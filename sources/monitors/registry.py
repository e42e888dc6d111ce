"""Every monitor type, by its name in the API, with what it proves."""

from sources.check import Check
from sources.monitors import composite, heartbeat, records, tcp, tls, web

COMPOSITE, HEARTBEAT = "composite", "heartbeat"
_TABLE: dict[str, tuple[type[Check], str]] = {
    "http": (web.Web, "A page or an API answers as it should."),
    "ssl": (tls.Tls, "A certificate is trusted, with warnings before it expires."),
    "tcp": (tcp.Tcp, "A port takes connections."),
    "dns": (records.Dns, "A record exists and has the right value."),
    COMPOSITE: (composite.Composite, "All, any or most of several other sources pass."),
    HEARTBEAT: (heartbeat.Heartbeat, "A cron job or a backup calls in on time."),
}
TYPES = {name: check for name, (check, _) in _TABLE.items()}
DESCRIPTIONS = {name: description for name, (_, description) in _TABLE.items()}
