"""The official conformance suite's scenarios for clients."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NOT_OFFERED = [
    "elicitation-sep1034-client-defaults",
    "auth/client-credentials-basic",
    "auth/client-credentials-jwt",
    "auth/wif-jwt-bearer",
    "auth/enterprise-managed-authorization",
    "auth/dpop",
    "auth/dpop-nonce",
    "sep-2640-*",
]


def conformance(*words):
    node = [os.environ["CONFORMANCE_NODE"], "--require", str(HERE / "loopback.cjs")]
    command = [*node, str(shutil.which("conformance")), *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def offered(revision):
    lines = conformance("list", "--client").stdout.splitlines()
    names = [line.split()[1] for line in lines if line.startswith("  - ") and revision in line]
    return [name for name in names if not any(fnmatch(name, pattern) for pattern in NOT_OFFERED)]


def check(folder, scenarios, *words):
    client = shlex.join([sys.executable, str(HERE / "conformance_client.py")])
    result = conformance("client", "--command", client, "--timeout", "120000", "-o", folder, *words)
    for scenario in scenarios:
        [file] = folder.glob(f"{scenario}-20??-??-??T*/checks.json")
        checks = json.loads(file.read_text())
        said = file.with_name("stderr.txt").read_text()
        assert [one for one in checks if one["status"] in ("FAILURE", "WARNING")] == [], said
        assert any(one["status"] == "SUCCESS" for one in checks), said
    return result


@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 18), ("2026-07-28", 33)])
def test_every_scenario_of_a_revision(tmp_path, revision, count):
    scenarios = offered(revision)
    assert len(scenarios) == count
    check(tmp_path, [name for name in scenarios if name != "sse-retry"], "--requirements", revision)


# The first measures a delay, so it must not share the machine with the others.
@pytest.mark.parametrize(
    "scenario",
    ["sse-retry", "auth/2025-03-26-oauth-metadata-backcompat", "auth/2025-03-26-oauth-endpoint-fallback"],
)
def test_a_scenario_by_itself(tmp_path, scenario):
    result = check(tmp_path, [scenario], "--scenario", scenario)
    assert result.returncode == 0, result.stderr


def test_what_is_not_offered_is_in_the_manual():
    manual = (HERE.parents[1] / "docs" / "mcp.md").read_text()
    assert [name for name in NOT_OFFERED if f"`{name}`" not in manual] == []
    assert offered("extension") == []


def test_the_suite_is_kept_on_loopback():
    script = "const s = require('http').createServer().listen(0); console.log(s.address().address); s.close()"
    command = [os.environ["CONFORMANCE_NODE"], "--require", str(HERE / "loopback.cjs"), "--eval", script]
    assert subprocess.check_output(command, text=True) == "127.0.0.1\n"
