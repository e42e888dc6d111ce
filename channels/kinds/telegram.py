"""Telegram, through a bot."""

import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from channels.kind import HttpKind, Pace, as_json
from channels.message import Message, defuse, fit, utf16_units
from channels.outcome import Outcome, classify
from pulsvault.config import BaseUrl, Mark, Secret
from pulsvault.inputs import matching
from pulsvault.outbound.http import Answer

CAUSES = {401: "the bot token is wrong", 403: "the bot was blocked or removed", 404: "the bot token is wrong"}
# Telegram makes domains, mentions, commands and tags live even in plain text, but not inside code.
_COULD_GO_LIVE = re.compile(r"\S*(?:\w\.[^\W\d]|\d\.\d+\.\d|[@#$]|//|(?<!\w)/\w)\S*")


def _as_code(text: str) -> list[dict[str, Any]]:
    return [
        {"type": "code", "offset": utf16_units(text[: word.start()]), "length": utf16_units(word[0])}
        for word in re.finditer(r"\S+", text)
        if _COULD_GO_LIVE.match(word[0])
    ]


class Telegram(HttpKind):
    label = "Telegram"
    pace = Pace(seconds=3.5, burst=3)  # 20 a minute in a group

    bot_token: Annotated[
        Secret,
        AfterValidator(matching(r"\d+:[\w-]+", "A bot token is digits, a colon and a code, as BotFather gave it.")),
    ]
    chat_id: Annotated[
        str,
        Field(title="Chat ID", max_length=64, coerce_numbers_to_str=True, description="A number, or @name."),
        AfterValidator(matching(r"-?\d+|@\w+", "Enter the chat's number, or a public channel's @name.")),
        Mark.RECIPIENT,
    ]
    message_thread_id: Annotated[
        int | None,
        Field(ge=1, lt=2**63, title="Topic ID", description="For one topic of a group."),
        Mark.RECIPIENT,
        Mark.ADVANCED,
    ] = None
    base_url: Annotated[BaseUrl, Field(title="Bot API address"), Mark.ADVANCED] = "https://api.telegram.org"

    def summary(self) -> str:
        return self.base_url

    def send(self, message: Message) -> Outcome:
        answer = self._send_to(self.chat_id, message)
        moved = {}
        if new_chat := answer.number("parameters", "migrate_to_chat_id"):
            moved = {"chat_id": str(new_chat)}
            answer = self._send_to(str(new_chat), message)
        no_chat = b"chat not found" in answer.body
        cause = "the chat was not found; add the bot to it" if no_chat else CAUSES.get(answer.status, "")
        outcome = classify(answer, cause=cause, pause_seconds=answer.field("parameters", "retry_after"))
        return replace(outcome, moved=moved)

    def _send_to(self, chat_id: str, message: Message) -> Answer:
        text = f"{fit(message.title, 400, defuse)}\n\n{message.body(3000, defuse)}"
        payload: dict[str, Any] = {
            "chat_id": chat_id if chat_id.startswith("@") else int(chat_id),
            "text": f"{text}\n\n{message.url}",
            "entities": _as_code(text),
            "link_preview_options": {"is_disabled": True},
        }
        if self.message_thread_id:
            payload["message_thread_id"] = self.message_thread_id
        return self.post(f"{self.base_url}/bot{self.bot_token}/sendMessage", as_json(payload))


KIND = Telegram
