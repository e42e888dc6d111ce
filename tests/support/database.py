from functools import cache

from django.apps import apps
from django.conf import settings

from pulsvault.db import prepared


@cache
def _readers():
    every = apps.get_models(include_auto_created=True)
    ours = [model for model in every if model._meta.app_config.name in settings.OWN_APPS]
    return {model._meta.label: prepared(model.objects.order_by("pk").values_list) for model in ours}


class Writes:
    """For `connection.execute_wrapper`: counts the statements that may have changed something."""

    count = 0

    def __call__(self, execute, sql, *args):
        self.count += not sql.startswith(("SELECT", "SAVEPOINT", "RELEASE SAVEPOINT"))
        return execute(sql, *args)


def all_rows():
    """Everything in our own tables, to show that something changed nothing."""
    return {label: read() for label, read in _readers().items()}
