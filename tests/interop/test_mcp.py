"""The reference MCP servers."""

import json
import os
import signal
import subprocess
import time


def serve(project, name, command, *args):
    config = {"servers": {name: {"command": command, "args": args}}, "permissions": {"launchers": [command]}}
    project.write("specloom.yaml", config)


def test_everything_gives_text_and_structured_results(project):
    serve(project, "all", "mcp-server-everything")
    steps = {
        "echo": {"for_each": "range(50)", "tool": "all.echo", "with": {"message": "n{{ item }}"}},
        "weather": {"tool": "all.get-structured-content", "with": {"location": "Chicago"}},
        "image": {"tool": "all.get-tiny-image"},
    }
    outputs = {name: f"{{{{ steps.{name}.output }}}}" for name in steps}
    project.write("workflows/w.yaml", {"steps": steps, "outputs": outputs})
    project.run("compile", "--connect")
    result = project.report("w")["outputs"]
    assert result["echo"] == [f"Echo: n{number}" for number in range(50)]
    assert "temperature" in result["weather"]
    assert "[image: image/png]" in result["image"]
    assert project.processes() == {}


def test_filesystem_errors_fail_the_call_and_a_preview_leaves_its_writes_out(example):
    assert "ENOENT" in example.run("tools", "call", "files.read_text_file", "path=absent", code=3).stderr
    example.run("tools", "call", "files.write_file", "path=a.txt", "content=007", "--dry-run")
    assert not (example.root / "a.txt").exists()
    example.run("tools", "call", "files.write_file", "path=a.txt", "content=007")
    assert (example.root / "a.txt").read_text() == "007"
    assert example.processes() == {}


def test_git_answers_from_the_python_sdk(project):
    subprocess.run(["git", "init", "--quiet", project.root], check=True)
    serve(project, "repo", "mcp-server-git")
    status = project.run("tools", "call", "repo.git_status", "repo_path=.").stdout
    assert "specloom.yaml" in json.dumps(json.loads(status))
    assert project.processes() == {}


def test_all_three_are_steps_of_one_run_when_imported(project):
    subprocess.run(["git", "init", "--quiet", project.root], check=True)
    servers = {
        "all": {"command": "mcp-server-everything"},
        "files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"]},
        "git": {"command": "mcp-server-git"},
    }
    project.write(".vscode/mcp.json", {"servers": servers})
    config = {"import_servers": [".vscode/mcp.json"], "permissions": {"launchers": ["mcp-server-*"]}}
    project.write("specloom.yaml", config)
    steps = {
        "slow": {"tool": "all.trigger-long-running-operation", "with": {"duration": 0.4, "steps": 4}},
        "text": {"tool": "all.get-resource-reference"},
        "write": {
            "tool": "files.write_file",
            "with": {"path": "a.txt", "content": "{{ steps.text.output }}"},
        },
        "status": {"needs": "write", "tool": "git-mcp.git_status", "with": {"repo_path": "."}},
    }
    project.write("workflows/w.yaml", {"steps": steps, "outputs": {"status": "{{ steps.status.output }}"}})
    result = project.run("run", "w", "--verbose")
    assert "a.txt" in result.stdout
    assert "slow: 50%" in result.stderr
    assert "This is a plaintext resource" in (project.root / "a.txt").read_text()
    assert project.processes() == {}


def start_long_run(project):
    """Gives the run, once its server is at work, and that server's id."""
    serve(project, "all", "mcp-server-everything")
    call = {"tool": "all.trigger-long-running-operation", "with": {"duration": 0.5, "steps": 5}}
    project.write("workflows/w.yaml", {"steps": {"a": {"for_each": "range(4)", "sequential": True, **call}}})
    command = ["specloom", "-C", project.root, "run", "w", "--verbose"]
    run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    assert any("working" in line for line in run.stderr or [])
    [server] = [pid for pid, line in project.processes().items() if line.startswith("node")]
    return run, server


def test_a_server_that_is_killed_mid_run_is_back_within_ten_seconds(project):
    run, server = start_long_run(project)
    os.kill(server, signal.SIGKILL)
    killed = time.monotonic()
    assert any("ended before it answered" in line for line in run.stderr)
    assert any("working" in line for line in run.stderr)
    elapsed = time.monotonic() - killed
    print(f"back after {elapsed:.1f} s")
    assert elapsed < 10
    said = run.stderr.read()
    assert run.wait() == 0, said
    assert project.processes() == {}


def test_no_server_is_left_when_specloom_is_killed(project):
    run, _ = start_long_run(project)
    run.kill()
    run.wait()
    deadline = time.monotonic() + 10
    while project.processes() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert project.processes() == {}
