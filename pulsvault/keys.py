"""Where the two kinds of key come from: a setting, or else a file in the data folder."""

import hashlib
import os
import secrets
import tempfile
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")


def fingerprint(key: str) -> str:
    """Names a key without giving it away."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class KeySource(Generic[T]):
    variable: str
    file_name: str
    generate: Callable[[], str]
    parse: Callable[[str], T]
    expected: str

    def _from_setting(self) -> str:
        return os.environ.get(self.variable, "").strip()

    def origin(self, folder: Path) -> str | None:
        """The variable's name or the file's path, if there is either."""
        path = folder / self.file_name
        return self.variable if self._from_setting() else str(path) if path.exists() else None

    def read(self, folder: Path) -> T:
        """With neither, a new key, which is stored only once the database has turned out to be new too."""
        try:
            if not self.origin(folder):
                return self.parse(self.generate())
            return self.parse(self._from_setting() or (folder / self.file_name).read_text().strip())
        except OSError as error:
            raise ImproperlyConfigured(f"PULSVAULT_DATA_DIR: cannot read {error.filename}: {error.strerror}") from None
        except ValueError:
            raise ImproperlyConfigured(f"{self.origin(folder)}: expected {self.expected}") from None

    def store_if_new(self, folder: Path, key: str) -> None:
        if self.origin(folder):
            return
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:  # which has mode 600
            print(key, file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, folder / self.file_name)  # it appears whole or not at all
        sync_folder(folder)


def sync_folder(folder: Path) -> None:
    """Makes a new file's name outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _signing_key(text: str) -> str:
    if len(text) < 50 or len(set(text)) < 5:  # what Django's own check asks for
        raise ValueError
    return text


def _encryption_keys(text: str) -> list[str]:
    # Encoded again, so that a key has one fingerprint in both of base64's alphabets.
    keys = [urlsafe_b64decode(entry) for entry in text.replace(",", " ").split()]
    if {len(key) for key in keys} != {32}:
        raise ValueError
    return [urlsafe_b64encode(key).decode() for key in dict.fromkeys(keys)]


SIGNING = KeySource(
    "PULSVAULT_SECRET_KEY",
    "secret.key",
    lambda: secrets.token_urlsafe(50),
    _signing_key,
    "at least 50 random characters, such as `openssl rand -hex 32` prints",
)
ENCRYPTION = KeySource(
    "PULSVAULT_ENCRYPTION_KEYS",
    "encryption.key",
    lambda: Fernet.generate_key().decode(),
    _encryption_keys,
    "one or more keys such as `openssl rand -base64 32` prints, with commas or line ends between them",
)
