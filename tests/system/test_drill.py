"""A short run of `make drill`, and that its verdict can fail."""

import json
from email.message import Message

import pytest

from tests.drill.run import drill
from tests.drill.site import Site
from tests.drill.verdict import Injected, Verdict
from tests.support.http import Request


@pytest.mark.parametrize(
    "database", [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("sqlite", "postgresql")]
)
def test_a_short_drill(tmp_path, database):
    names = ["kill web worker", "kill idle 1", "receiver outage", "freeze machine", "kill sentinel"]
    names += ["crash database", "kill web"] if database == "postgresql" else ["short lock", "kill serve"]
    with Site(tmp_path, database) as site:
        verdict = drill(site.open(), names, seed=1)
        assert not verdict.problems(), site.log()
    assert len(verdict.raised) > 500


def message(turn, at, webhook_id=None):
    headers = Message()
    headers["webhook-id"] = webhook_id or f"msg_{turn}"
    data = {"stage": "recovered" if turn % 2 else "firing", "alert": {"path": "job", "error": str(turn - turn % 2)}}
    return Request("POST", "/", headers, json.dumps({"data": data}).encode(), at)


def problems(*arrived, resumed=30, status=200):
    fault = Injected("kill", interrupts_sends=True, began=10, ended=10, resumed=resumed)
    verdict = Verdict({("job", 0), ("job", 1)}, arrived, [fault], {status})
    return [problem.partition(":")[0] for problem in verdict.problems()]


def test_the_verdict_names_each_broken_promise():
    assert problems(message(0, 9), message(0, 29), message(1, 30)) == []
    assert problems(message(0, 1)) == ["lost"]
    assert problems(message(1, 1), message(0, 2)) == ["out of order"]
    assert problems(message(0, 1), message(1, 2), message(2, 3)) == ["never raised"]
    assert problems(message(0, 9), message(0, 29, "other"), message(1, 30)) == ["repeated under another webhook-id"]
    assert problems(message(0, 1), message(0, 2), message(1, 3)) == ["repeated without an interruption"]
    assert problems(message(0, 1), message(1, 2), resumed=41) == ["not resumed within 30 s"]
    assert problems(message(0, 1), message(1, 2), status=500) == ["answered with"]
