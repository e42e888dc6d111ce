"""A real nginx on loopback, with the configuration that the manual ships."""

import signal

from tests.support.daemon import Daemon
from tests.support.http import free_port
from tests.support.packaging import ROOT
from tests.support.waiting import program


def _replaced(text, replacements):
    for old, new in replacements.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


class Nginx(Daemon):
    """`port` has the shipped form. `bare_port` strips the sub-path and passes on no header."""

    account = "nobody"
    stop_signal = signal.SIGTERM

    def __init__(self, ca, upstream_port, sub_path):
        super().__init__(ca=ca)
        self.upstream, self.sub_path, self.bare_port = f"http://127.0.0.1:{upstream_port}", sub_path, free_port()

    def prepare(self):
        shipped = _replaced(
            (ROOT / "deploy/nginx.conf").read_text(),
            {
                "listen 443": f"listen 127.0.0.1:{self.port}",
                "/etc/ssl/pulsvault/fullchain.pem": str(self.pem),
                "/etc/ssl/pulsvault/privkey.pem": str(self.pem),
                "location / {": f"location {self.sub_path}/ {{",
                "http://127.0.0.1:8000": self.upstream,
            },
        )
        bare = f"""server {{
            listen 127.0.0.1:{self.bare_port} ssl; ssl_certificate {self.pem}; ssl_certificate_key {self.pem};
            access_log off;
            location {self.sub_path}/ {{ proxy_pass {self.upstream}/; }}
        }}"""
        folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            f"daemon off; pid nginx.pid; events {{}} http {{ access_log access.log; {folders}\n{shipped}\n{bare} }}"
        )

    def command(self):
        return [program("nginx", "/usr/sbin"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
