"""The reference MCP servers."""

import json
import subprocess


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
    assert project.processes() == []


def test_filesystem_errors_fail_the_call_and_a_preview_leaves_its_writes_out(example):
    assert "ENOENT" in example.run("tools", "call", "files.read_text_file", "path=absent", code=3).stderr
    example.run("tools", "call", "files.write_file", "path=a.txt", "content=007", "--dry-run")
    assert not (example.root / "a.txt").exists()
    example.run("tools", "call", "files.write_file", "path=a.txt", "content=007")
    assert (example.root / "a.txt").read_text() == "007"
    assert example.processes() == []


def test_git_answers_from_the_python_sdk(project):
    subprocess.run(["git", "init", "--quiet", project.root], check=True)
    serve(project, "repo", "mcp-server-git")
    status = project.run("tools", "call", "repo.git_status", "repo_path=.").stdout
    assert "specloom.yaml" in json.dumps(json.loads(status))
    assert project.processes() == []
