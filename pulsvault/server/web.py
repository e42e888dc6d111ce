"""The web server: gunicorn, on a socket that outlives its restarts."""

import os
import socket
from typing import Any

from django.core.wsgi import get_wsgi_application
from gunicorn.app.base import BaseApplication

from pulsvault.server.presence import Presence
from pulsvault.server.proxy import behind_proxy

# A worker touches a file there for each request. On the database's disk, that would wait for its flushes.
MEMORY_FOLDER = "/dev/shm"


class _Gunicorn(BaseApplication):
    def __init__(self, application: object, options: dict[str, Any]) -> None:
        self.application, self.options = application, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return self.application


class WebService:
    name = "web"

    def __init__(self, listener: socket.socket, presence: Presence) -> None:
        self.listener, self.presence = listener, presence
        self.application = behind_proxy(get_wsgi_application())

    def reset(self) -> None:
        """gunicorn starts from nothing."""

    def run(self) -> None:
        options = {
            "bind": f"fd://{self.listener.detach()}",
            "worker_class": "gthread",
            "workers": 2,
            "threads": 8,
            "graceful_timeout": 10,
            "control_socket_disable": True,
            "errorlog": None,  # it goes through LOGGING, which leaves out secrets
            "post_worker_init": lambda worker: self.presence.keep_fresh(serves_requests=True),
            "worker_tmp_dir": MEMORY_FOLDER if os.access(MEMORY_FOLDER, os.W_OK) else None,
            "loglevel": "warning",
        }
        _Gunicorn(self.application, options).run()

    def is_stuck(self) -> bool:
        """gunicorn replaces its own stuck workers."""
        return False
