"""The databases that benchmarks run on, all with full durability."""

from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from tests.support.installation import Installation
from tests.support.postgresql import Cluster

DATABASES = ["sqlite", "postgresql"]


class DurableCluster(Cluster):
    def command(self):
        return [*super().command(), "--fsync=on"]  # the last one holds

    def start(self):
        super().start()
        assert self.sql("SELECT current_setting('fsync'), current_setting('synchronous_commit')") == [("on", "on")]


@contextmanager
def installation_on(database):
    """Gives an installation that has yet to start, and its PostgreSQL cluster if it has one."""
    with ExitStack() as stack:
        cluster = stack.enter_context(DurableCluster()) if database == "postgresql" else None
        settings = {"DATABASE_URL": cluster.url} if cluster else {}
        folder = stack.enter_context(TemporaryDirectory())
        yield stack.enter_context(Installation(folder, **settings)), cluster
