import re
from pathlib import Path

import pytest

from tests.support.waiting import eventually


@pytest.mark.sqlite  # which the demo always uses
def test_the_demo_alerts_bounces_and_falls_back_for_real_and_touches_no_real_data(installation):
    installation.environment["DATABASE_URL"] = "postgresql://127.0.0.1:1/real"
    installation.start("demo")
    browser = installation.signed_in(
        *re.search(r"Sign in as (\S+) with the password (\S+)", installation.output).groups()
    )
    eventually(lambda: "#on-call heard: Firing: ci/deploy-token" in installation.output, 60)
    eventually(lambda: "the Slack channel is archived" in browser.get(f"{installation.url}/deliveries/").text, 130, 0.5)
    assert "payments/gateway" in browser.get(f"{installation.url}/alerts/").text
    eventually(lambda: 'class="badge fallback"' in browser.get(f"{installation.url}/instant/").text, 130, 0.5)
    eventually(lambda: "#support heard: Event: #" in installation.output, 60)

    throw_away = Path(re.search(r"keeps its data in (\S+)", installation.output)[1])
    assert throw_away.is_dir()
    assert installation.stop() == 0
    assert not throw_away.exists()
    assert not installation.data.exists()
