//! The `fs` tools' results.

use serde_json::json;

use crate::support::Project;

fn project() -> Project {
    Project::new()
        .file(".adr/0001 é.md", "---\nstatus: accepted\n---\n# Use Rust\n")
        .file("docs/a.md", "one\nTwo (2)\nthree\n")
        .file("docs/old/b.md", "two\n")
}

#[test]
fn discover_is_sorted_enters_hidden_folders_and_reads_documents() {
    let found = project()
        .call("fs.discover", json!({"glob": ["docs/**", "**/*é.md"], "exclude": "docs/old"}))
        .exits(0)
        .json();
    let expected = json!([
        {"path": ".adr/0001 é.md", "name": "0001 é.md", "dir": ".adr", "size": 36},
        {"path": "docs/a.md", "name": "a.md", "dir": "docs", "size": 18},
    ]);
    assert_eq!(found, expected);
    let found =
        project().call("fs.discover", json!({"glob": "*/*.md", "content": true})).exits(0).json();
    assert_eq!(
        (&found[0]["title"], &found[0]["front_matter"]),
        (&json!("Use Rust"), &json!({"status": "accepted"}))
    );
    assert_eq!(
        found[1],
        json!({
            "path": "docs/a.md",
            "name": "a.md",
            "dir": "docs",
            "size": 18,
            "content": "one\nTwo (2)\nthree\n",
            "title": null,
            "front_matter": null,
        })
    );
}

#[test]
fn unreadable_input_fails_and_names_the_file() {
    let project = project().file("bad/front.md", "---\na: 1\na: 2\n---\n");
    project.write("bad/latin.txt", b"ok\ncaf\xE9");
    let discover =
        |glob: &str| project.call("fs.discover", json!({"glob": glob, "content": true})).exits(3);
    discover("bad/*.md").says("front matter of `bad/front.md`: line 3");
    discover("bad/*.txt").says("`bad/latin.txt`: line 2 is not valid UTF-8");
    assert_eq!(
        project.call("fs.search", json!({"pattern": "^caf"})).json()[0]["path"],
        "bad/latin.txt"
    );
    project.write("bad/odd.txt", b"\xFF\xFEa");
    project.write("workflows/w.yaml", "steps: { a: { tool: fs.search, with: { pattern: x } } }");
    project.run("run w --fail-on warning").exits(1).prints("fs/not-searched");
    project.call("fs.read_file", json!({"path": "docs"})).exits(3).says("not a regular file");
}

#[test]
fn reading_listing_and_searching() {
    let project = project();
    project.write("docs/image.png", b"two\0");
    let call = |tool: &str, arguments| project.call(tool, arguments).exits(0).json();
    assert_eq!(
        call("fs.read_file", json!({"path": "docs/a.md", "start_line": 2, "end_line": 2})),
        "Two (2)\n"
    );
    assert_eq!(
        call("fs.get_file_info", json!({"path": "./docs/a.md"})),
        json!({"path": "docs/a.md", "exists": true, "type": "file", "size": 18, "lines": 3})
    );
    assert_eq!(call("fs.get_file_info", json!({"path": "nope"}))["exists"], false);
    assert_eq!(
        call("fs.list_files", json!({"path": "docs"}))[2],
        json!({"path": "docs/old", "name": "old", "type": "directory", "size": null})
    );
    assert_eq!(
        call("fs.search", json!({"pattern": "^two", "ignore_case": true})),
        json!([{"path": "docs/a.md", "line": 2, "text": "Two (2)"}, {"path": "docs/old/b.md", "line": 1, "text": "two"}])
    );
    assert_eq!(call("fs.search", json!({"pattern": "o (", "literal": true}))[0]["line"], 2);
    project.call("fs.search", json!({"pattern": "o ("})).exits(2).says("unclosed group");
    project.call("fs.list_files", json!({"path": "nope"})).exits(3).says("`nope` does not exist");
}

#[test]
fn an_edit_must_match_exactly_once() {
    let project = project();
    let edit = |old: &str, all: bool| {
        project.call(
            "fs.edit_file",
            json!({"path": "docs/a.md", "old_text": old, "new_text": "E", "replace_all": all}),
        )
    };
    edit("four", false).exits(3).says("is not in `docs/a.md`");
    edit("e", false).exits(3).says("3 times");
    assert_eq!(edit("e", true).exits(0).json(), json!({"path": "docs/a.md", "changed": true}));
    assert_eq!(project.read("docs/a.md"), "onE\nTwo (2)\nthrEE\n");
    project.call("fs.delete_file", json!({"path": "docs/nope"})).exits(3).says("does not exist");
}

#[test]
fn a_bad_pattern_is_a_compile_error_unless_it_may_be_literal() {
    let compile = |literal: &str| {
        let with = format!("{{ pattern: '(', literal: {literal} }}");
        Project::with(&format!("steps: {{ a: {{ tool: fs.search, with: {with} }} }}"))
            .run("compile w")
    };
    compile("false").exits(2).says("not a valid regular expression");
    compile("true").exits(0);
    compile("'{{ 1 == 1 }}'").exits(0);
}
