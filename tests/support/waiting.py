import os
import shutil
import time
from contextlib import contextmanager

import pytest

from pulsvault.outbound.deadline import deadline


def eventually(condition, seconds=30, every=0.02):
    """Gives the condition's first true value."""
    gives_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < gives_up, f"still not true after {seconds} s"
        time.sleep(every)
    return value


@contextmanager
def short_deadline(wanted=True):
    """Half a second instead of ten. Only for what is to time out: on a busy machine, anything else may too."""
    with pytest.MonkeyPatch.context() as patch:
        if wanted:
            patch.setattr(deadline.__wrapped__, "__defaults__", (0.5,))
        yield


def program(name, path=None):
    """The program's path. Without it a test skips, except in CI."""
    if found := shutil.which(name) or (path and shutil.which(name, path=path)):
        return found
    return lacking(f"{name} is not installed")


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)
