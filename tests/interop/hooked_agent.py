"""Has a real agent break a spec in a project that `agent install` has set up, and prints what its model was sent.

It is started as `scripted_agents.py` is, in a network namespace that has only loopback.
"""

import json
import subprocess
import sys
from pathlib import Path

from scripted_agents import Json, requests, set_up, tool_names

SPEC = "openspec/specs/fees/spec.md"
BROKEN = "# Fees\n"
ARGUMENTS = {
    "gemini-cli": ["--yolo", "--prompt"],
    "claude-code": ["--permission-mode", "acceptEdits", "--print"],
    "codex": ["exec", "--sandbox", "danger-full-access", "-m", "gpt-5.5", "--dangerously-bypass-hook-trust"],
    "opencode": ["run"],
}


def main(agent: str, program: Path, folder: Path) -> None:
    file = folder / "project" / SPEC
    patch = f"*** Begin Patch\n*** Add File: {SPEC}\n+{BROKEN}*** End Patch\n"
    writing = {"file_path": str(file), "content": BROKEN}
    calls = {"write_file": writing, "Write": writing, "apply_patch": patch}

    def script(body: Json) -> tuple[str | None, str, Json]:
        tool = next((name for name in tool_names(body) if name in calls), None)
        if tool and not file.exists() and len(requests) < 5:
            return tool, "Writing.", calls[tool]
        return None, "Done.", None

    project, environment = set_up(agent, program, folder, script)
    environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "ENABLE_TOOL_SEARCH": "false"}
    if agent == "codex":
        with (folder / "home/.codex/config.toml").open("a") as config:
            config.write(f'[projects."{project}"]\ntrust_level = "trusted"\n')
    commit = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "first",
    ]
    for command in (
        ["git", "init"],
        commit,
        ["specloom", "agent", "install", agent],
        [program.name, *ARGUMENTS[agent], "Write a spec."],
    ):
        subprocess.run(
            command,
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            timeout=300,
            check=True,
        )
    json.dump(requests, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
