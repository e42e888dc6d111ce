"""The product's settings, with a throw-away data folder. Set DATABASE_URL to run the suite on PostgreSQL."""

import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

gc.set_threshold(20_000)  # as the `pulsvault` command does

_data = Path(tempfile.mkdtemp(prefix="pulsvault-tests-"))
atexit.register(shutil.rmtree, _data, ignore_errors=True)
(_data / "static").mkdir()
for _name in list(os.environ):
    if _name.startswith("PULSVAULT_") or _name.lower().endswith("_proxy"):
        del os.environ[_name]
os.environ |= {
    "PULSVAULT_DATA_DIR": str(_data),
    "PULSVAULT_URL": "http://testserver",
    "PULSVAULT_ALLOWED_NETWORKS": "127.0.0.0/8,::1",
}

from pulsvault.settings import *  # noqa: E402, F403

# The tests under system/ and browser/ run with hashed static files and slow password hashes, as users do.
STORAGES = {"staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
