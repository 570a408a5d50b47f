"""Real coding agents, as providers and with hooks. All four run if OTHER_AGENTS names the `node_modules/.bin` that has them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = {"opencode": Path(os.environ["OPENCODE"])}
# The programs by which people run the agents themselves.
HOOKED = PROGRAMS | {"gemini-cli": Path(os.environ["GEMINI"])}
if others := os.environ.get("OTHER_AGENTS"):
    names = {"claude-code": "claude-agent-acp", "codex": "codex-acp", "gemini-cli": "gemini"}
    PROGRAMS |= {agent: Path(others, name) for agent, name in names.items()}
    claude = next(Path(others).parent.glob("@anthropic-ai/claude-agent-sdk-linux-*/claude"))
    HOOKED |= {"claude-code": claude, "codex": Path(others, "codex")}


def on_loopback_only(script, agent, program, folder):
    isolated = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command: list = [
        *isolated,
        sys.executable,
        Path(__file__).with_name(script),
        agent,
        program,
        folder.resolve(),
    ]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("agent", HOOKED)
def test_an_agent_gets_the_server_and_the_skill_and_is_stopped_by_the_hook(agent, tmp_path):
    sent = [
        json.dumps(request) for request in on_loopback_only("hooked_agent.py", agent, HOOKED[agent], tmp_path)
    ]
    # Codex shows its usual models only a server's own description.
    of_server = "Call `workflow_check` after" if agent == "codex" else "adr_list"
    expected = [of_server, "Check and edit this project's OpenSpec specs"]
    if agent != "opencode":
        expected += [
            "After this edit, specloom finds",
            "Mend them before you finish",
            "openspec/specs/fees/spec.md:1",
        ]
    assert [words for words in expected if not any(words in request for request in sent)] == []


@pytest.mark.parametrize("agent", PROGRAMS)
def test_a_step_with_tools_runs_on_the_agent_and_replays_without_it(agent, tmp_path):
    seen = on_loopback_only("scripted_agents.py", agent, PROGRAMS[agent], tmp_path)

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
