"""A real server program on loopback, with a folder of its own that is deleted afterwards."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.http import free_port
from tests.support.waiting import eventually


class Daemon:
    account = None  # whom to run it as when the tests run as root
    stop_signal = signal.SIGKILL

    def __init__(self, *, ca=None):
        """Give it a trustme CA to offer TLS, with a certificate for `localhost` alone."""
        self.port, self.ca, self.process = free_port(), ca, None
        self.user = self.account if os.geteuid() == 0 else None

    def prepare(self):
        """Fills the folder before the first start."""

    def command(self):
        raise NotImplementedError

    def ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def __enter__(self):
        # Not pytest's folder, which another account cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="pulsvault-server-"))
        self.log, self.pem = self.folder / "log", self.folder / "server.pem"
        try:
            if self.ca:
                self.ca.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(self.pem)
                self.pem.chmod(0o600)
            if self.user:
                for path in (self.folder, *self.folder.iterdir()):
                    shutil.chown(path, self.user)
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *args):
        self.stop()
        shutil.rmtree(self.folder)

    def spawn(self, command):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        with self.log.open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, user=self.user, env=environment, stdout=log, stderr=log)

    def run(self, *command):
        assert self.spawn(command).wait() == 0, self.log.read_text()

    def start(self):
        self.process = self.spawn(self.command())
        eventually(lambda: self.process.poll() is not None or self.ready())
        assert self.process.poll() is None, self.log.read_text()

    def stop(self, with_signal=None):
        if self.process:
            self.process.send_signal(with_signal or self.stop_signal)
            self.process.wait()
