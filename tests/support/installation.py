"""A real installation: the `pulsvault` command and its processes, with a data folder of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from tests.support.api import RemoteApi
from tests.support.http import free_port
from tests.support.postgresql import sql
from tests.support.waiting import eventually

ADMIN, PASSWORD = "admin@example.com", "correct horse battery"


class Installation:
    def __init__(self, folder, command=None, **settings):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.command = command or Path(sys.executable).with_name("pulsvault")
        self.url = f"http://127.0.0.1:{self.port}"
        self.data, self.log = self.folder / "data", self.folder / "output.log"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "PULSVAULT_DATA_DIR": str(self.data),
            "PULSVAULT_ALLOWED_NETWORKS": "127.0.0.0/8",
            **settings,
        }

    def __enter__(self):
        return self

    @property
    def is_on_sqlite(self):
        return "DATABASE_URL" not in self.environment

    def __exit__(self, *args):
        self.kill()

    def run(self, *arguments, stdin="", **settings):
        return subprocess.run(
            [self.command, *arguments],
            env=self.environment | settings,
            cwd=self.folder,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=120,
        )

    def add_user(self, email=ADMIN, role="admin", *more, team="acme"):
        added = self.run("adduser", email, "--team", team, "--role", role, "--password-stdin", *more, stdin=PASSWORD)
        assert added.returncode == 0, added.stderr

    def add_admin(self):
        """Gives their API token."""
        self.add_user()
        return self.run("token", ADMIN, "--team", "acme").stdout.strip()

    def start(self, half="serve"):
        self.launch(half)
        if half == "worker":
            eventually(lambda: self.process.poll() is not None or "loop" in self.roles(), 90, every=0.1)
            assert self.process.poll() is None, self.output
        else:
            eventually(lambda: self.answers("/healthz" if half == "serve" else "/livez"), 90, every=0.1)
        return self

    def launch(self, half):
        self.half = half
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [self.command, half, *([] if half == "worker" else ["--bind", f"127.0.0.1:{self.port}"])],
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def beside(self, name):
        """More of this installation: on PostgreSQL as if on another machine, with a copy of the keys."""
        folder = self.folder / name
        folder.mkdir()
        other = Installation(folder, self.command, **self.environment | {"PULSVAULT_URL": self.url})
        if not self.is_on_sqlite:
            shutil.copytree(self.data, other.data, ignore=lambda _, names: [n for n in names if ".key" not in n])
            other.environment["PULSVAULT_DATA_DIR"] = str(other.data)
        return other

    def start_with_admin(self, half="serve"):
        """Gives an admin's API client, with the project `shop` in place."""
        api = RemoteApi(self.url, self.add_admin())
        self.start(half)
        api.post("/projects", {"slug": "shop", "name": "Shop"})
        return api

    def signed_in(self, email=ADMIN, password=PASSWORD):
        """An HTTP session that has signed in."""
        session, login = requests.Session(), f"{self.url}/accounts/login/"
        session.trust_env = False
        [csrf] = session.get(login).cookies.values()
        landed = session.post(login, {"login": email, "password": password, "csrfmiddlewaretoken": csrf})
        assert landed.url.endswith("/alerts/")
        return session

    def answers(self, path):
        assert self.process.poll() is None, self.output
        with suppress(requests.RequestException):
            return requests.get(self.url + path, timeout=30).status_code == 200
        return False

    @property
    def output(self):
        return self.log.read_text()

    @property
    def setup_link(self):
        return re.findall(r"http\S+/setup/\S+", self.output)[-1]

    def stored_bytes(self):
        """All that the database holds, to search for what must not be there."""
        if self.is_on_sqlite:
            return b"".join(file.read_bytes() for file in self.data.glob("pulsvault.sqlite3*"))
        url = self.environment["DATABASE_URL"]
        tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return str([sql(url, f"SELECT * FROM {table}") for (table,) in tables]).encode()

    def processes(self):
        """All that are left of those we started, orphans included: they share the session that we made."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def roles(self):
        """Its processes by what they do, or nothing while some are missing."""
        found = {"command": self.process}
        with suppress(psutil.Error, ValueError):
            for main in _below(psutil.Process(self.process.pid)):
                if len(children := _below(main)) == 2:
                    found |= {"gunicorn": main, "web worker": children[0]}
                else:
                    [sentinel] = children
                    found |= {"cluster": main, "sentinel": sentinel, **_cluster_roles(_below(sentinel))}
            if len(found) == {"web": 3, "worker": 7, "serve": 9}[self.half]:
                return found
        return {}

    def stop(self, with_signal=signal.SIGTERM):
        self.process.send_signal(with_signal)
        return self.process.wait(15)

    def kill(self):
        while self.process and (processes := self.processes()):
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
            self.process.wait()


def _below(process):
    living = [child for child in process.children() if child.name() != "sh" and child.status() != psutil.STATUS_ZOMBIE]
    return sorted(living, key=lambda child: child.pid)


def _cluster_roles(processes):
    """Told apart by what they hold, since django-q2 gives them no names and replaces them in any order."""
    [loop] = [each for each in processes if _has_a_selector(each)]
    first, second, third = (each for each in processes if each is not loop)
    return {"loop": loop, "idle 1": first, "idle 2": second, "idle 3": third}


def _has_a_selector(process):
    with suppress(OSError):
        return any("eventpoll" in str(each.readlink()) for each in Path(f"/proc/{process.pid}/fd").iterdir())
    return False
