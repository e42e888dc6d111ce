"""Importing a `.env` file: a preview that changes and contacts nothing, and saving what was chosen from it."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field

from pulsvault.accounts.access import Actor, Permission
from pulsvault.config import Mark
from pulsvault.db import writing
from pulsvault.errors import Invalid
from pulsvault.inputs import MAX_PATH, Input, Keyword, Name, PathPrefix, clean_path
from sources import editing
from sources.credentials.registry import PROVIDERS, likeliest
from sources.envfile.companions import Companions, as_url
from sources.envfile.reading import read
from sources.kinds import CREDENTIAL
from sources.models import Source

MAX_KEYS = 500
Action = Literal["add", "update", "unchanged"]


class Destination(Input):
    project: Keyword
    environment: Annotated[Name, Field(description="Any word, such as production or staging.")]
    prefix: Annotated[
        PathPrefix,
        Field(max_length=150, title="Path prefix", description="Each key's path is this, and then its variable."),
    ] = "env"


@dataclass
class Key:
    """A recognised secret. It has either an action or a problem."""

    variable: str
    provider: str
    path: str
    masked: str
    companions: list[str]
    config: dict[str, str | None] = field(repr=False)
    unused_hosts: dict[str, str] = field(repr=False)  # by variable: addresses near it that are not among its settings
    target: str = ""
    action: Action | None = None
    problem: str = ""
    source_id: int | None = None

    @property
    def label(self) -> str:
        return PROVIDERS[self.provider].label


@dataclass
class Preview:
    recognised: list[Key]
    unrecognised: list[str]
    unreadable_lines: list[int]


def preview(actor: Actor, destination: Destination, text: str) -> Preview:
    actor.require(Permission.MANAGE)
    actor.named_project(destination.project)
    variables = read(text)
    values, companions, keys = variables.values, Companions(variables.values), list[Key]()
    for name, value in values.items():
        # A key that several providers could have issued is not sent to a guess.
        if len(providers := likeliest(value, name)) == 1:
            if len(keys) == MAX_KEYS:
                raise Invalid({"text": f"Import up to {MAX_KEYS} keys at a time."})
            keys.append(_key(name, providers[0], clean_path(f"{destination.prefix}/{name}"), values, companions))
    for key in keys:
        _judge(actor, destination, key)
    used = {name for key in keys for name in (key.variable, *key.companions)}
    return Preview(keys, [name for name in values if name not in used], variables.unreadable_lines)


def _key(name: str, provider: str, path: str, values: dict[str, str], companions: Companions) -> Key:
    others, check = companions.of(name, provider), PROVIDERS[provider]
    # A second secret that has left the file is removed, since it went with the old key.
    config: dict[str, str | None] = dict.fromkeys(check.marked(Mark.SECRET))
    config |= {"secret": values[name]} | {setting: values[other] for setting, other in others.items()}
    unused = {}
    if address := config.get("base_url"):
        config["base_url"] = as_url(address)
    elif "base_url" in check.model_fields:
        unused = {other: _host(values[other]) for other in companions.addresses_near(name)}
    return Key(name, provider, path, _masked(values[name], provider), list(others.values()), config, unused)


def _host(address: str) -> str:
    with suppress(ValueError):
        return urlsplit(as_url(address)).hostname or ""
    return ""


def _masked(secret: str, provider: str) -> str:
    """Shows only the start of a long key that starts like all of its provider's."""
    prefix = PROVIDERS[provider].prefix
    return (secret[:4] if prefix and re.match(prefix, secret) and len(secret) >= 24 else "") + "•" * 8


def _title(provider: str, where: str) -> str:
    setting = where.removeprefix("config.")
    declared = PROVIDERS[provider].model_fields.get(setting)
    return (declared and declared.title) or setting.replace("_", " ").capitalize()


def _judge(actor: Actor, destination: Destination, key: Key) -> Source | None:
    """Works out what saving would do, and gives the source that it would update."""
    source = Source.objects.at(actor.named_project(destination.project), destination.environment, key.path)
    key.action, key.source_id = None, source.pk if source else None
    if source and ((source.kind, source.provider) != (CREDENTIAL, key.provider) or source.store_id):
        key.problem = "Another kind of source has this path already."
        return source
    if len(key.path) > MAX_PATH:
        key.problem = f"Its path would be over the limit of {MAX_PATH} characters."
        return source
    try:
        check = PROVIDERS[key.provider].entered(key.config, source.config if source else None)
    except Invalid as invalid:
        key.problem = " ".join(f"{_title(key.provider, name)}: {why}" for name, why in invalid.problems.items())
    else:
        key.target = check.target()
        key.problem = _doubt_about_address(key, check.stored(), source)
        if not key.problem:
            key.action = "add" if not source else "unchanged" if check.stored() == source.config else "update"
    return source


def _doubt_about_address(key: Key, config: dict[str, Any], source: Source | None) -> str:
    """A key that is sent to the wrong server has leaked, so the file must agree with where it would go."""
    host = _host(key.target)
    if "base_url" not in config:
        for variable, named in key.unused_hosts.items():
            if named.split(".")[-2:] != host.split(".")[-2:]:  # github.com agrees with api.github.com
                return f"{variable} may mean that this key is for another server. Add it by hand, with its address."
        return ""
    is_named = "base_url" in key.config or host in key.unused_hosts.values()
    if source and config["secret"] != source.config["secret"] and not is_named:
        return "The file does not name the address that its source has. Replace the secret on the source's page."
    return ""


def save(actor: Actor, destination: Destination, keys: list[Key], variables: Collection[str]) -> list[Key]:
    """Saves the keys of those variables, all of them or none."""
    actor.require(Permission.MANAGE)
    chosen = [key for key in keys if key.variable in variables]
    if unknown := set(variables) - {key.variable for key in chosen}:
        raise Invalid({"save": f"{min(unknown)[:100]} is not among the recognised keys."})
    with writing():
        for key in chosen:
            source = _judge(actor, destination, key)
            if key.action is None:
                raise Invalid({"save": f"{key.variable} cannot be saved. {key.problem}"})
            if source is None:
                place = destination.model_dump(exclude={"prefix"}) | {"path": key.path}
                new = editing.NewSource(**place, kind=CREDENTIAL, provider=key.provider, config=key.config)
                key.source_id = editing.create_source(actor, new).pk
            elif key.action == "update":
                editing.change_source(actor, source, editing.SourceChange.model_validate({"config": key.config}))
    return chosen
