"""What the conformance suite runs as its client: a person at specloom's command line, with a browser."""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
MOST_LOGINS = 3


def log_in():
    with subprocess.Popen(["specloom", "tools", "login", "s"], stderr=subprocess.PIPE, text=True) as login:
        for line in login.stderr or []:
            print(line, end="", file=sys.stderr)
            if line.startswith("http://localhost:"):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(line.strip()).close()
    if login.returncode:
        sys.exit(1)


def tools(*words):
    """Logs in when it is told to."""
    for logins_left in reversed(range(MOST_LOGINS)):
        result = subprocess.run(["specloom", "tools", *words], capture_output=True, text=True, check=False)
        print(result.stderr, end="", file=sys.stderr)
        if not logins_left or "specloom tools login s" not in result.stderr:
            break
        log_in()
    return result


def calls(listed):
    names = [tool["name"].removeprefix("s.") for tool in listed]
    if "toolCalls" in CONTEXT:
        return [(call["name"], call["arguments"]) for call in CONTEXT["toolCalls"]]
    if SCENARIO == "json-schema-2020-12-preservation":
        [schema] = [tool["input_schema"] for tool in listed if "$defs" in tool["input_schema"]]
        return [(name, {"schema": schema}) for name in names if "echo" in name]
    if SCENARIO == "json-schema-ref-no-deref":
        # Checking the arguments is what would fetch the reference.
        tools("call", listed[0]["name"])
        return []
    samples = {"number": 2, "integer": 2, "string": "text"}
    schemas = [tool["input_schema"] for tool in listed]
    return [
        (name, {key: samples[schema["properties"][key]["type"]] for key in schema.get("required", [])})
        for name, schema in zip(names, schemas, strict=True)
    ]


def main():
    oauth = {key: CONTEXT[key] for key in ["client_id", "client_secret"] if key in CONTEXT}
    oauth["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    Path("specloom.yaml").write_text(json.dumps({"servers": {"s": {"url": sys.argv[1], "oauth": oauth}}}))
    listing = tools("list", "s", "--format", "json")
    if "no tool that the project allows" in listing.stderr:
        return 0
    if listing.returncode:
        return 1
    results = [
        tools("call", f"s.{name}", "--args", json.dumps(given))
        for name, given in calls(json.loads(listing.stdout))
    ]
    return max((result.returncode for result in results), default=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_STATE_HOME"] = folder
        os.environ.pop("BROWSER", None)
        sys.exit(main())
