"""The web server: gunicorn, on a socket that outlives its restarts."""

import socket
from typing import Any

from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from gunicorn.app.base import BaseApplication

from pulsvault.server.presence import Presence
from pulsvault.server.proxy import behind_proxy
from pulsvault.server.web_worker import WORKERS, WebWorker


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
        reverse("home")  # compiles the URL patterns once, for all the processes to share

    def reset(self) -> None:
        """gunicorn starts from nothing."""

    def run(self) -> None:
        options = {
            "bind": f"fd://{self.listener.detach()}",
            "worker_class": WebWorker,
            "workers": WORKERS,
            "threads": 8,
            "graceful_timeout": 10,
            "control_socket_disable": True,
            "errorlog": None,  # it goes through LOGGING, which leaves out secrets
            "post_worker_init": lambda worker: self.presence.keep_fresh(),
            "loglevel": "warning",
        }
        _Gunicorn(self.application, options).run()

    def is_stuck(self) -> bool:
        """gunicorn replaces its own stuck workers."""
        return False
