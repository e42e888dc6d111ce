"""A throw-away PostgreSQL cluster on loopback."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.support.daemon import Daemon
from tests.support.waiting import program

PASSWORD = "cluster-password"
_DEBIAN_FOLDERS = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))


class Cluster(Daemon):
    """`url` is the superuser's. `stop()` and `start()` keep the data and the port."""

    account = "postgres"
    stop_signal = signal.SIGINT  # the fast shutdown, which does not wait for clients

    @property
    def url(self):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        self.run(program("initdb", _DEBIAN_FOLDERS), *options, "--no-locale", "--no-sync", "data")

    def command(self):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=", "fsync=off"]
        settings.append("max_connections=300")
        if self.ca:
            settings += ["ssl=on", f"ssl_cert_file={self.pem}", f"ssl_key_file={self.pem}"]
        return [program("postgres", _DEBIAN_FOLDERS), "-D", "data", *(f"--{setting}" for setting in settings)]

    def ready(self):
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")
        return False

    def sql(self, statement):
        return sql(self.url, statement)


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def new_database(server_url):
    """Gives the URL of an empty database on that server."""
    name = f"pulsvault_{secrets.token_hex(8)}"
    sql(server_url, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        sql(server_url, f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":  # runs its arguments as a command, with DATABASE_URL set
    with Cluster() as cluster:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"DATABASE_URL": cluster.url}).returncode)
