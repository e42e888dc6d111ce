"""Answers that are no verdict on a key, whichever provider was asked."""

import re
import time

from pulsvault.outbound.http import Answer
from sources.check import Finding, Outcome

LIMITING = "The provider is limiting requests"
BY_A_PROXY = "A proxy or firewall answered instead of the provider"
A_WEB_PAGE = "The answer was a web page, not an API's"
UNRECOGNISED = "The answer means neither valid nor rejected"
NEVER_A_VERDICT = frozenset([*range(100, 200), *range(300, 400), 407, 408, 429, *range(500, 1000)])
LONGEST_PAUSE = 86400.0
_RATE_LIMIT_HEADERS = ("X-RateLimit-", "RateLimit-", "X-RateLimit-Requests-")
_STARTS_AS_HTML = re.compile(
    rb'[^\w<"\[{]*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype|(html|head|body|script|meta)[\s>])', re.IGNORECASE
)
_STARTS_WITH_A_TAG = re.compile(rb"(\xef\xbb\xbf)?\s*<(?!\?xml)")


def is_page(answer: Answer, method: str = "GET") -> bool:
    """A page may lack its content type, and APIs send XML, plain text and nothing at all as text/html."""
    labelled = "html" in answer.headers.get("Content-Type", "").lower()
    if method == "HEAD":
        return labelled
    return bool(_STARTS_AS_HTML.match(answer.body) or (labelled and _STARTS_WITH_A_TAG.match(answer.body)))


def interference(answer: Answer) -> str | None:
    """Why this answer says nothing about the key, if that is plain to see."""
    if answer.status == 429:
        return LIMITING
    if answer.status >= 500:
        return "The provider has trouble of its own"
    if 300 <= answer.status < 400:
        return "The answer was a redirect, which is never followed"
    if answer.status in NEVER_A_VERDICT or "cf-mitigated" in answer.headers:
        return BY_A_PROXY
    is_json = "json" in answer.headers.get("Content-Type", "").partition(";")[0].replace("ndjson", "")
    if is_json and answer.body.lstrip().startswith((b"{", b"[")) and answer.json is None and not answer.cut_off:
        return "The answer was cut short"
    return None


def inconclusive(reason: str, answer: Answer) -> Finding:
    return Finding(Outcome.INCONCLUSIVE, reason, answer.status_line, retry_after=asked_pause(answer))


def asked_pause(answer: Answer) -> float | None:
    pause = _written_pause(answer)
    return None if pause is None else max(0.0, min(pause, LONGEST_PAUSE))


def _written_pause(answer: Answer) -> float | None:
    if answer.retry_after is not None:
        return answer.retry_after
    for family in _RATE_LIMIT_HEADERS:
        reset = answer.headers.get(f"{family}Reset", "")
        spent = answer.status == 429 or answer.headers.get(f"{family}Remaining") == "0"
        if spent and re.fullmatch(r"[0-9]+(\.[0-9]+)?", reset):
            # Providers give seconds to wait, or a moment in epoch seconds or milliseconds.
            seconds = float(reset) / 1000 if float(reset) > 1e12 else float(reset)
            return seconds - time.time() if seconds > 1e9 else seconds
    return answer.number("parameters", "retry_after") or None  # Telegram's
