import os
import subprocess

import pytest

from tests.support.packaging import ROOT

pytestmark = [pytest.mark.sqlite, pytest.mark.skipif(os.geteuid() != 0, reason="runuser needs root")]


def test_the_shipped_wrapper_works_in_crons_environment(tmp_path):
    settings = tmp_path / "pulsvault.env"
    settings.write_text("PULSVAULT_URL='https://vault.example.com'\n")
    script = (
        (ROOT / "deploy/pulsvault")
        .read_text()
        .replace("/etc/pulsvault.env", str(settings))
        .replace("-u pulsvault", "-u nobody")
        .replace("/opt/pulsvault/bin/pulsvault", "/usr/bin/printenv")
    )
    command = ["/bin/sh", "-c", script, "pulsvault", "USER", "PULSVAULT_URL", "PULSVAULT_DATA_DIR"]
    printed = subprocess.check_output(command, env={"PATH": "/usr/bin:/bin"}, text=True)
    assert printed.split() == ["nobody", "https://vault.example.com", "/var/lib/pulsvault"]
