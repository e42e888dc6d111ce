"""What the rows need of a system."""

import json
from contextlib import closing

import psutil

from tests.benchmarks.peers.client import Connection, encode


class System:
    """Making one starts it, with a webhook to the sink for each channel. It stops with the given ExitStack."""

    name, port, headers = None, None, {}
    storm_batch = 100
    list_path, list_length = None, 50

    def post(self, results):
        """The path and body that report these results."""
        raise NotImplementedError

    def results_taken(self):
        raise NotImplementedError

    def open_alerts(self):
        raise NotImplementedError

    def listed(self, body):
        """The alerts in an answer from `list_path`."""
        raise NotImplementedError

    def page_request(self):
        """For the alert list as HTML, if the server draws one."""

    def process_ids(self):
        """Of the processes that all its others descend from, its database's included."""
        raise NotImplementedError

    def processes(self):
        parents = [psutil.Process(each) for each in self.process_ids()]
        return [process for parent in parents for process in (parent, *parent.children(recursive=True))]

    def request(self, path, body=None):
        return encode(self.port, path, self.headers, body)

    def reports(self, results, batch):
        return [self.request(*self.post(results[start : start + batch])) for start in range(0, len(results), batch)]

    def get(self, path):
        with closing(Connection(self.port)) as connection:
            return connection.exchange(self.request(path))

    def get_json(self, path):
        return json.loads(self.get(path))
