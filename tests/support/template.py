"""Migrating and adding the admin is most of an installation's cost, so tests copy one where that is done."""

import shutil
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

from tests.support.installation import Installation
from tests.support.postgresql import new_database, sql


class Template(ExitStack):
    def __init__(self, folder, server_url):
        super().__init__()
        self.folder, self.server_url = folder, server_url

    @contextmanager
    def installation(self, folder, **settings):
        """An empty one on the suite's database, which becomes a copy when its admin is added."""
        with ExitStack() as stack:
            installation = self._empty(stack, folder, **settings)
            installation.add_admin = partial(self._copy_to, installation)
            yield installation

    def _empty(self, stack, folder, **settings):
        database = {"DATABASE_URL": stack.enter_context(new_database(self.server_url))} if self.server_url else {}
        return stack.enter_context(Installation(folder, **database, **settings))

    @cached_property
    def _original(self):
        original = self._empty(self, self.folder)
        return original, original.add_admin()

    def _copy_to(self, installation):
        """Gives the admin's token."""
        original, token = self._original
        shutil.copytree(original.data, installation.data, dirs_exist_ok=True)
        if self.server_url:
            ours, theirs = (each.environment["DATABASE_URL"].rpartition("/")[2] for each in (original, installation))
            sql(self.server_url, f"DROP DATABASE {theirs}")
            sql(self.server_url, f"CREATE DATABASE {theirs} TEMPLATE {ours}")
        return token
