"""Real coding agents as providers. OpenCode always runs, and the others if OTHER_AGENTS names a folder with their programs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = {"opencode": Path(os.environ["OPENCODE"])}
if others := os.environ.get("OTHER_AGENTS"):
    names = {"claude-code": "claude-agent-acp", "codex": "codex-acp", "gemini-cli": "gemini"}
    PROGRAMS |= {agent: Path(others, name) for agent, name in names.items()}


@pytest.mark.parametrize("agent", PROGRAMS)
def test_a_step_with_tools_runs_on_the_agent_and_replays_without_it(agent, tmp_path):
    script = Path(__file__).with_name("scripted_agents.py")
    isolated = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*isolated, sys.executable, script, agent, PROGRAMS[agent], tmp_path.resolve()]
    seen = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    assert "starts, and is logged in" in seen["doctor"]["out"], seen["doctor"]
    for name, word in [("first", "omega"), ("edited", "sigma"), ("replayed", "sigma")]:
        assert seen[name]["code"] == 0, seen[name]
        assert json.loads(seen[name]["out"])["outputs"]["answers"] == [word] * 3
    assert seen["replayed"]["requests"] == 0
    assert seen["written"] == ["0.txt", "1.txt", "2.txt"]
    assert not seen["leaked"]
    assert seen["left"] == []
    own_tools = [name for name in seen["tools"] if "steptools" not in name]
    assert own_tools == [] or "cannot be kept from all of its own tools" in seen["first"]["err"], own_tools
