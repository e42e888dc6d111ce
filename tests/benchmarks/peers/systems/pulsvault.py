"""PulsVault as `pulsvault serve` runs it."""

import sqlite3
from contextlib import closing

from tests.benchmarks.databases import installation_on
from tests.benchmarks.delivery import route_for
from tests.benchmarks.peers.client import encode
from tests.benchmarks.peers.systems.system import System
from tests.benchmarks.peers.workload import CHANNELS
from tests.support.api import result


class PulsVault(System):
    name = "PulsVault"
    list_path = "/v1/alerts?limit=50"

    def __init__(self, stack, sink_url, database):
        self.installation, self.cluster = stack.enter_context(installation_on(database))
        api = self.installation.start_with_admin()
        self.port, self.headers = self.installation.port, {"Authorization": f"Bearer {api.token}"}
        for channel in CHANNELS:
            route_for(api, channel, f"{sink_url}/{channel}")

    def post(self, results):
        # The peers alert on the first failure, hence the threshold.
        reports = [
            result(
                "failed" if each.failed else "ok", f"{each.channel}/{each.source}", message=each.message, threshold=1
            )
            for each in results
        ]
        return "/v1/results", {"results": reports}

    def results_taken(self):
        query = "SELECT count(*) FROM sources_result"  # the API counts them only source by source
        if self.cluster:
            return self.cluster.sql(query)[0][0]
        with closing(sqlite3.connect(self.installation.data / "pulsvault.sqlite3")) as database:
            return database.execute(query).fetchone()[0]

    def open_alerts(self):
        return self.get_json("/v1/alerts?limit=1")["count"]

    def listed(self, body):
        return body["items"]

    def page_request(self):
        cookies = "; ".join(f"{name}={value}" for name, value in self.installation.signed_in().cookies.items())
        return encode(self.port, "/alerts/", {"Cookie": cookies})

    def process_ids(self):
        return [each.process.pid for each in (self.installation, self.cluster) if each]
