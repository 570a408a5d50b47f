"""`ask` and embeddings against the real Ollama. Nothing here judges what its tiny chat model says."""

import json
import os
import re


def search(project, query, *more):
    return json.loads(project.run("tools", "call", "context.search", f"query={query}", *more).stdout)


def tokens_in(result):
    found = re.search(r"tokens (\d+) in", result.stderr)
    assert found, result.stderr
    return int(found[1])


def test_a_thread_is_held_across_two_processes(project):
    project.write("docs/loans.md", "# Loans\n\nA loan lasts seven days.\n")
    # Left to chance, this model now and then never stops.
    project.run("copy", "ask")
    workflow = (project.root / "workflows/ask.yaml").read_text()
    project.write("workflows/ask.yaml", workflow.replace("    llm:\n", "    llm:\n      temperature: 0\n"))
    project.write(".gitignore", "workflows\n")
    first = project.run("ask", "-v", "How long does a loan last?")
    second = project.run("ask", "-v", "--continue", "Is that a week?")
    assert first.stdout.strip() and second.stdout.strip()
    # By the server's own count, the second prompt holds the first turn too.
    assert tokens_in(second) > tokens_in(first) + 10
    (thread,) = json.loads((project.root / ".specloom/threads.json").read_text())["threads"]
    answers = [turn["answer"].strip() for turn in thread["turns"]]
    assert answers == [first.stdout.strip(), second.stdout.strip()]


def test_real_embeddings_find_a_passage_that_shares_no_word(example):
    query, specs = "broken equipment", "glob=openspec/specs/**"
    assert search(example, query, specs) == []
    example.write("specloom.yaml", {"embeddings": "ollama/minilm"})
    hits = search(example, query, specs)
    assert "Damaged tool comes back" in hits[0]["text"]
    assert search(example, query, specs, "--frozen") == hits


def test_the_openai_format_gives_the_same_ranks(example):
    example.write("specloom.yaml", {"embeddings": "ollama/minilm"})
    words = ("broken equipment", "glob=openspec/specs/**", "limit=3")
    native = search(example, *words)
    provider = {"kind": "openai-chat", "base_url": f"http://{os.environ['OLLAMA_HOST']}/v1"}
    example.write("specloom.yaml", {"embeddings": "lab/minilm", "providers": {"lab": provider}})
    assert search(example, *words) == native
