"""Alerta on PostgreSQL, with 4 gunicorn workers, its default plugins, and one that posts to the sink."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from tests.benchmarks.databases import DurableCluster
from tests.benchmarks.peers.systems.alertmanager import prometheus_alert
from tests.benchmarks.peers.systems.system import System
from tests.support.daemon import Daemon

ENVIRONMENT = user_cache_path("pulsvault") / "alerta"
PACKAGES = ["alerta-server", "psycopg2-binary", "gunicorn"]
PLUGINS = "remote_ip,reject,heartbeat,blackout,forwarder,sink"


def install():
    if not (finished := ENVIRONMENT / "installed").exists():
        print(f"Installing Alerta in {ENVIRONMENT}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
        finished.touch()


class TrustingCluster(DurableCluster):
    """Alerta connects anew for every request, so a password would cost it a SCRAM exchange each time."""

    def prepare(self):
        super().prepare()
        (self.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 trust\n")


class Gunicorn(Daemon):
    stop_signal = signal.SIGTERM

    def __init__(self, **variables):
        super().__init__()
        self.variables = variables

    def prepare(self):
        """gunicorn puts its folder on the path, so this is all that installing the plugin takes."""
        shutil.copy(Path(__file__).with_name("alerta_plugin.py"), self.folder)
        (metadata := self.folder / "alerta_plugin-1.dist-info").mkdir()
        (metadata / "METADATA").write_text("Name: alerta_plugin\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text("[alerta.plugins]\nsink = alerta_plugin:Webhook\n")

    def command(self):
        # Preloaded, the workers share memory and do not race to create the tables.
        options = [f"--bind=127.0.0.1:{self.port}", "--workers=4", "--preload", "--timeout=120"]
        options += [f"--env={name}={value}" for name, value in self.variables.items()]
        return [ENVIRONMENT / "bin/gunicorn", *options, "alerta.app:create_app()"]


class Alerta(System):
    name = "Alerta"
    storm_batch = 1
    list_path = "/alerts?status=open&page-size=50"

    def __init__(self, stack, sink_url):
        install()
        self.cluster = stack.enter_context(TrustingCluster())
        self.server = stack.enter_context(Gunicorn(DATABASE_URL=self.cluster.url, PLUGINS=PLUGINS, SINK_URL=sink_url))
        self.port = self.server.port

    def post(self, results):
        if len(results) > 1:
            times = {"startsAt": "2025-01-01T00:00:00Z", "endsAt": "0001-01-01T00:00:00Z"}
            alerts = [
                prometheus_alert(each) | times | {"status": "firing" if each.failed else "resolved"} for each in results
            ]
            return "/webhooks/prometheus", {"alerts": alerts}
        [result] = results
        return "/alert", {
            "resource": result.source,
            "event": "Failing",
            "environment": "Production",
            "service": [result.channel],
            "severity": "warning" if result.failed else "normal",
            "text": result.message,
        }

    def results_taken(self):
        return self.cluster.sql("SELECT coalesce(sum(duplicate_count + 1), 0) FROM alerts")[0][0]

    def open_alerts(self):
        return self.get_json(self.list_path)["total"]

    def listed(self, body):
        return body["alerts"]

    def process_ids(self):
        return [self.server.process.pid, self.cluster.process.pid]
