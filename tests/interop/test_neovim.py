"""The language server in a real Neovim, which is set up with the manual's lines."""

import json
import os
import re
import shutil
import subprocess

from conftest import EXAMPLE, REPOSITORY

SPEC = "openspec/specs/loans/spec.md"
DELTA = "openspec/changes/limit-power-tools/specs/loans/spec.md"
STEPS = """
local function wait(what, holds) assert(vim.wait(60000, holds, 10), "never: " .. what) end
local function finding()
  return vim.iter(vim.diagnostic.get(0)):find(function(one) return one.code == "openspec/missing-scenario" end)
end
local seen = {}
vim.cmd.edit("DELTA")
wait("attached", function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
vim.cmd([[3s/$/ 😀/ | %s/#### Scenario/Scenario/]])
wait("a diagnostic", finding)
seen.underlined = vim.fn.getline(finding().lnum + 1):sub(finding().col + 1, finding().end_col)
vim.fn.cursor(3, 20)
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait("a fix", function() return not finding() end)
vim.cmd([[3s/ 😀//]])
vim.fn.cursor(3, 20)
vim.lsp.buf.definition()
wait("a jump", function() return vim.fn.expand("%:.") == "SPEC" end)
seen.jumped_to = vim.fn.getline("."):sub(vim.fn.col("."))
vim.lsp.buf.rename("Cap loans")
wait("a rename", function() return vim.fn.getline("."):find("Cap loans") end)
vim.fn.search("Return a tool")
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title:find("new change") end })
wait("a change", function() return vim.fn.bufexists("openspec/changes/modify-return-a-tool/specs/loans/spec.md") == 1 end)
vim.cmd("silent wall")
io.stdout:write(vim.json.encode(seen))
"""


def test_neovim_shows_a_finding_fixes_it_jumps_and_renames(project, tmp_path_factory):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    home = tmp_path_factory.mktemp("home")
    (set_up,) = re.findall(r"```lua\n(.*?)```", (REPOSITORY / "docs/editors.md").read_text(), re.DOTALL)
    (home / "init.lua").write_text(set_up)
    (home / "steps.lua").write_text(STEPS.replace("DELTA", DELTA).replace("SPEC", SPEC))
    command = [
        os.environ["NEOVIM"],
        "--headless",
        "-u",
        str(home / "init.lua"),
        "-l",
        str(home / "steps.lua"),
    ]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    result = subprocess.run(
        command, cwd=project.root, env=environment, capture_output=True, text=True, timeout=300, check=False
    )

    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {
        "underlined": "### Requirement: Limit open loans 😀",
        "jumped_to": "Limit open loans",
    }
    for path in (SPEC, DELTA):
        assert (project.root / path).read_text() == (EXAMPLE / path).read_text().replace(
            "Limit open loans", "Cap loans"
        )
    assert project.report("check")["outputs"]["changes"] == 3
