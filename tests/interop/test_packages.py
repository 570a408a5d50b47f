"""The packages, installed outside the checkout. `PACKAGES` names a folder of them; else the debug build is packed."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import REPOSITORY
from test_hook_runners import SPEC, commit_all, git

SOURCE = [
    "Cargo.lock",
    "Cargo.toml",
    ".pre-commit-hooks.yaml",
    "schemas",
    "scripts",
    "src",
    "suite",
    "templates",
    "workflows",
]


def run(*words, code=0, **options):
    result = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """A release's folder, named after its tag."""
    folder = tmp_path_factory.mktemp("releases") / f"v{run('specloom', '--version').split()[1]}"
    if "PACKAGES" in os.environ:
        shutil.copytree(os.environ["PACKAGES"], folder)
    else:
        run(REPOSITORY / "scripts/package", folder, "--debug")
    run(REPOSITORY / "scripts/sum-up-release", folder)
    return folder


@pytest.fixture
def source(tmp_path_factory, packages, monkeypatch):
    """A copy of what the hook and the action get, with `packages` as its release."""
    monkeypatch.setenv("SPECLOOM_RELEASES", packages.parent.as_uri())
    folder = tmp_path_factory.mktemp("source")
    run("cp", "-R", *SOURCE, folder, cwd=REPOSITORY)
    return folder


def assert_checks(program, example):
    assert "audit/overlap" in run(program, "check", cwd=example.root)
    example.write(SPEC, "# Holds\n")
    assert "error[openspec/" in run(program, "check", cwd=example.root, code=1)


def test_the_wheel_installs_with_uv(packages, example, tmp_path_factory):
    home = tmp_path_factory.mktemp("uv")
    variables = {**os.environ, "UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(home / "bin")}
    run("uv", "tool", "install", "--offline", "--no-cache", *packages.glob("*.whl"), env=variables, cwd=home)
    assert_checks(home / "bin/specloom", example)


def test_the_npm_packages_install_with_no_script_and_pass_signals_on(packages, example, tmp_path_factory):
    home = tmp_path_factory.mktemp("npm")
    run(
        "npm",
        "install",
        "--offline",
        "--ignore-scripts",
        "--no-audit",
        "--prefix",
        home,
        *packages.glob("*.tgz"),
    )
    program = home / "node_modules/.bin/specloom"
    assert_checks(program, example)
    with subprocess.Popen(
        [program, "serve", "--port", "0"], cwd=example.root, stdout=subprocess.PIPE
    ) as server:
        assert server.stdout and server.stdout.readline().startswith(b"http://")
        server.send_signal(signal.SIGTERM)
        assert server.wait() == 130
    assert not example.processes()
    shutil.rmtree(next(home.glob("node_modules/specloom-*")))
    assert "optional dependencies" in run(program, "check", code=2)


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
def test_the_hook_downloads_the_release_of_its_source_once(
    runner, source, example, tmp_path_factory, monkeypatch
):
    for variable in ["PRE_COMMIT_HOME", "PREK_HOME"]:
        monkeypatch.setenv(variable, str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    commit_all(source)
    repo = {
        "repo": str(source),
        "rev": git(source, "rev-parse", "HEAD").strip(),
        "hooks": [{"id": "specloom"}],
    }
    example.write(".pre-commit-config.yaml", {"repos": [repo]})
    commit_all(example.root)
    run(runner, "install", cwd=example.root)
    assert "Passed" in git(example.root, "commit", "--allow-empty", "--message", "sound")
    monkeypatch.setenv("SPECLOOM_RELEASES", "file:///nowhere")
    example.write(SPEC, "# Holds\n")
    assert "error[openspec/" in git(example.root, "commit", "--all", "--message", "broken", code=1)


def test_other_source_is_built_with_the_lock_file(source, project, monkeypatch):
    project.write("bin/cargo", '#!/bin/sh\necho cargo "$@"\n')
    (project.root / "bin/cargo").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=os.pathsep)
    (source / "schemas/config.json").write_text("{}")
    assert "cargo install --locked" in run(source / "scripts/obtain", project.root / "got")


def test_an_archive_with_another_checksum_is_refused(source, packages, project, monkeypatch):
    mirror = Path(shutil.copytree(packages, project.root / packages.name))
    with next(mirror.glob("*.tar.gz")).open("ab") as archive:
        archive.write(b"\0")
    monkeypatch.setenv("SPECLOOM_RELEASES", project.root.as_uri())
    assert "checksum" in run(source / "scripts/obtain", project.root / "got", code=2)
    assert not list((project.root / "got/bin").iterdir())


def test_the_repositorys_workflows_are_valid():
    assert run("actionlint", *(REPOSITORY / ".github/workflows").iterdir(), cwd=REPOSITORY) == ""
