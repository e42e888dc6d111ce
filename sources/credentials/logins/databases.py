"""Database logins. Each client is several megabytes, so it is loaded by the first check that needs it."""

import socket
from importlib import import_module
from typing import Annotated, ClassVar

from pydantic import Field

from pulsvault.config import Port
from sources.check import Finding
from sources.credentials.logins.login import Login, Protection
from sources.credentials.provider import OptionalUsername


class _Database(Login):
    client: ClassVar[str]

    def log_in(self, connection: socket.socket, protection: Protection) -> Finding:
        finding: Finding = import_module(f"{__package__}.{self.client}").log_in(self, connection, protection)
        return finding


class PostgreSQL(_Database):
    label, client, scheme = "PostgreSQL", "postgresql", r"postgres(ql)?(\+\w+)?"

    port: Port = 5432
    database: Annotated[OptionalUsername, Field(description="Blank means postgres.")] = ""


class MySQL(_Database):
    label, client, scheme = "MySQL or MariaDB", "mysql", r"(mysql2?|mariadb)(\+\w+)?"

    port: Port = 3306
    database: OptionalUsername = ""


class Redis(_Database):
    label, client, scheme = "Redis", "redis", "rediss?"

    port: Port = 6379
    username: Annotated[OptionalUsername, Field(title="User name", description="Blank means the default user.")] = ""
