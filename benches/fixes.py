"""Runs `check --fix --unsafe-fixes` on a clone of each project, and counts the errors that go.

It also checks what must hold for every fix: no new error, no lost prose, the same line ends, and
nothing left to do for a second run. With `--openspec`, each spec and change that specloom then
finds valid must be valid for the OpenSpec CLI too. Exits 1 if any of that fails.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

Report = dict[str, Any]
QUIET = {**os.environ, "OPENSPEC_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
# These fixes take out text that the spec has, or has replaced.
TAKES_TEXT_OUT = ("audit/stale-base", "audit/existing-requirement")


def output(command: list[str], folder: Path) -> Any:
    done = subprocess.run(command, cwd=folder, env=QUIET, capture_output=True, check=False)
    return json.loads(done.stdout)


def errors(report: Report) -> Counter[tuple[str, str]]:
    found = report["findings"]
    return Counter((one["rule"], one["path"]) for one in found if one["level"] == "error")


def prose_words(text: bytes) -> set[str]:
    lines = text.decode(errors="replace").lstrip("\ufeff").splitlines()
    return set(re.findall(r"\w+", " ".join(line for line in lines if not line.startswith("#"))))


def lost_text(fixed: Report, old: dict[str, bytes], folder: Path) -> list[str]:
    exempt = {one["path"] for one in fixed["fixed"] if one["rule"] in TAKES_TEXT_OUT}
    faults = []
    for path, before in old.items():
        if not (folder / path).exists():
            continue
        after = (folder / path).read_bytes()
        if (b"\r\n" in before) != (b"\r\n" in after):
            faults.append(f"{path} has other line ends")
        lost = prose_words(before) - set(re.findall(r"\w+", after.decode(errors="replace")))
        if lost and path.endswith("/spec.md") and path not in exempt:
            faults.append(f"{path} has lost {sorted(lost)}")
    return faults


def refused_by_cli(specloom: list[str], openspec: str, folder: Path) -> list[str]:
    ours = output([*specloom, "tools", "call", "openspec.validate"], folder)["items"]
    valid = {(item["type"], item["id"]) for item in ours if item["valid"]}
    theirs = output([openspec, "validate", "--all", "--json"], folder)["items"]
    refused = [item for item in theirs if not item["valid"]]
    return [f"the CLI refuses {one['id']}" for one in refused if (one["type"], one["id"]) in valid]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--openspec", help="the OpenSpec CLI")
    options = parser.parse_args()
    specloom = [str(options.binary.resolve()), "-C", "."]
    check = [*specloom, "run", "check", "--no-baseline", "--format", "json"]
    totals: list[Counter[str]] = [Counter(), Counter(), Counter()]
    has_faults = False
    for project in options.projects:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "project"
            subprocess.run(["cp", "-a", project.resolve(), folder], check=True)
            before = errors(output(check, folder))
            safe = errors(output([*check, "--fix", "--dry-run"], folder))
            writes = output([*check, "--unsafe-fixes", "--dry-run"], folder)["writes"]
            files = [one["path"] for one in writes if (folder / one["path"]).exists()]
            old = {path: (folder / path).read_bytes() for path in files}
            fixed = output([*check, "--unsafe-fixes"], folder)
            again = output([*check, "--unsafe-fixes"], folder)
            faults = [f"new error {place}" for place in errors(again) - before]
            faults += [f"a second run wrote {one['path']}" for one in again["writes"]]
            faults += lost_text(fixed, old, folder)
            if options.openspec and writes and (folder / "openspec").is_dir():
                faults += refused_by_cli(specloom, options.openspec, folder)
        for total, found in zip(totals, [before, safe, errors(again)], strict=True):
            total.update(rule for rule, _ in found.elements())
        print(f"{project.name}: {before.total()} errors, {errors(again).total()} left")
        print("".join(f"  {fault}\n" for fault in faults), end="")
        has_faults |= bool(faults)
    print(f"\n{'rule':36}{'before':>8}{'safe':>8}{'unsafe':>8}")
    for rule, _ in totals[0].most_common():
        print(f"{rule:36}" + "".join(f"{total[rule]:8}" for total in totals))
    print(f"{'all':36}" + "".join(f"{total.total():8}" for total in totals))
    sys.exit(int(has_faults))


if __name__ == "__main__":
    main()
