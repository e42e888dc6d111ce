"""Alertmanager, sending each alert by itself and at once. It keeps alerts only in memory, so it marks the ceiling."""

import json
import os
import shutil
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

from tests.benchmarks.peers.systems.system import System
from tests.benchmarks.peers.workload import CHANNELS
from tests.support.daemon import Daemon

PROGRAM = "prometheus-alertmanager"  # Debian's package has the same name


def install():
    if shutil.which(PROGRAM):
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(f"Install Debian's {PROGRAM} package, or leave it out with `--only pulsvault --only alerta`.")
    print(f"Installing {PROGRAM}", file=sys.stderr)
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    subprocess.run(["apt-get", "install", "-y", "-qq", "--no-install-recommends", PROGRAM], check=True)


def prometheus_alert(result):
    labels = {"alertname": "Failing", "instance": result.source, "environment": "Production", "service": result.channel}
    return {"labels": labels, "annotations": {"description": result.message}}


class Server(Daemon):
    def __init__(self, sink_url):
        super().__init__()
        self.sink_url = sink_url

    def prepare(self):
        routes = [{"matchers": [f'service="{each}"'], "receiver": each} for each in CHANNELS]
        configuration = {
            "global": {"resolve_timeout": "1h"},  # so that alerts stay open while the others have their turns
            "route": {"receiver": CHANNELS[0], "group_by": ["..."], "group_wait": "0s", "routes": routes},
            "receivers": [{"name": each, "webhook_configs": [{"url": f"{self.sink_url}/{each}"}]} for each in CHANNELS],
        }
        (self.folder / "alertmanager.yml").write_text(json.dumps(configuration))

    def command(self):
        addresses = [f"--web.listen-address=127.0.0.1:{self.port}", "--cluster.listen-address="]
        return [PROGRAM, "--config.file=alertmanager.yml", "--storage.path=data", *addresses]


class Alertmanager(System):
    name = "Alertmanager"
    list_path, list_length = "/api/v2/alerts", None  # it has no paging

    def __init__(self, stack, sink_url):
        install()
        self.server = stack.enter_context(Server(sink_url))
        self.port = self.server.port

    def post(self, results):
        """A success is an alert that has ended."""
        ended = {"endsAt": "2025-01-01T00:00:00Z"}
        return "/api/v2/alerts", [prometheus_alert(each) | ({} if each.failed else ended) for each in results]

    def results_taken(self):
        """Those that its dispatcher has dealt with."""
        families = text_string_to_metric_families(self.get("/metrics").decode())
        values = {sample.name: sample.value for family in families for sample in family.samples}
        return int(values["alertmanager_dispatcher_alert_processing_duration_seconds_count"])

    def open_alerts(self):
        return len(self.get_json(self.list_path))

    def listed(self, body):
        return body

    def process_ids(self):
        return [self.server.process.pid]
