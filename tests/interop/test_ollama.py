"""The real Ollama. Its tiny model proves the protocol; nothing here judges what it says."""

import os

import pytest

COLOUR = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


def ask(project, **llm):
    workflow = {"steps": {"ask": {"llm": llm}}, "outputs": {"answer": "{{ steps.ask.output }}"}}
    project.write("workflows/ask.yaml", workflow)


@pytest.fixture(params=["ollama", "openai-chat", "openai-responses", "anthropic"])
def kind(request):
    return request.param


@pytest.fixture
def each_format(kind, project):
    url = f"http://{os.environ['OLLAMA_HOST']}" + ("/v1" if kind.startswith("openai") else "")
    project.write("specloom.yaml", {"providers": {"ollama": {"kind": kind, "base_url": url}}})
    return project


def test_the_main_job_runs_and_a_second_run_pays_nothing(example):
    first = example.report("digest")
    assert first["usage"]["model_calls"] >= 3
    assert first["usage"]["input_tokens"] > 0
    digest = (example.root / "docs/digest.md").read_text()
    rows = [line for line in digest.splitlines() if line.startswith("| `openspec/specs/")]
    assert len(rows) == 3
    assert all(row.endswith(("| users |", "| operators |", "| developers |")) for row in rows)

    second = example.report("digest")
    assert second["usage"]["model_calls"] == 0
    assert second["usage"]["reused"] == first["usage"]["model_calls"]
    assert second["writes"] == []
    assert example.processes() == {}


def test_the_first_command_of_the_readme_runs_with_a_model(example):
    assert "**Loans:** " in example.run("run", "overview").stdout


def test_a_question_is_answered(each_format):
    ask(each_format, system="Answer in one word.", prompt="What is the capital of France?", temperature=0)
    report = each_format.report("ask")
    assert report["outputs"]["answer"].strip()
    assert report["usage"]["input_tokens"] > 0
    assert report["usage"]["output_tokens"] > 0


# Ollama's Messages endpoint does not read `output_config.format`.
@pytest.mark.parametrize("kind", ["ollama", "openai-chat", "openai-responses"])
def test_a_schema_is_obeyed(each_format):
    ask(each_format, prompt="What colour is the sky?", output=COLOUR, temperature=0)
    report = each_format.report("ask")
    assert report["outputs"]["answer"]["colour"] in ("red", "blue")
    assert report["usage"]["output_tokens"] > 0


def test_a_reply_that_is_cut_off_is_no_answer(each_format):
    ask(each_format, prompt="Tell me a long story.", max_tokens=3, temperature=0)
    assert "cut off" in each_format.run("run", "ask", code=3).stderr
    assert list(each_format.root.glob(".specloom/answers/*")) == []


def test_an_unknown_model_is_named(each_format):
    ask(each_format, prompt="Hello", model="ollama/absent")
    assert "HTTP 404: model 'absent' not found" in each_format.run("run", "ask", code=3).stderr


def test_an_overlong_prompt_is_refused_and_not_cut(project):
    ask(project, prompt="{{ 'word ' * 20000 }}")
    assert "`chunks` or `fit`" in project.run("run", "ask", code=3).stderr
