//! `context.search` and its index.

mod embeddings;
mod pack;
mod reuse;
mod symbols;

use serde_json::{Value, json};

use crate::support::{Project, Watcher, wait_until};

const INDEX: &str = ".specloom/index/words.sqlite";

fn search(project: &Project, query: &str) -> Value {
    project.call("context.search", json!({"query": query})).exits(0).json()
}

fn field<'a>(list: &'a Value, name: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().filter_map(|one| one[name].as_str()).collect()
}

/// What a search says that it indexed.
fn indexed(project: &Project) -> Option<String> {
    let said = project.run("-v tools call context.search query=x").exits(0).stderr;
    Some(said.split_once("indexed ")?.1.lines().next()?.to_owned())
}

#[test]
fn a_requirement_is_found_whole_with_its_line() {
    let project = Project::example();
    let hits =
        project.run("tools call context.search query=damage limit=1 glob=openspec/**").json();
    assert_eq!(field(&hits, "path"), ["openspec/specs/loans/spec.md"]);
    assert_eq!((&hits[0]["line"], &hits[0]["score"]), (&json!(32), &json!(1.0)));
    let text = field(&hits, "text")[0];
    assert!(text.starts_with("### Requirement: Return a tool") && text.ends_with("is repaired"));
    assert_eq!(search(&project, "\"zebra\" OR (NEAR* -"), json!([]));
    project.call("context.search", json!({"query": " "})).exits(2).says("`query` is empty");
    project.run("tools call context.search query=a limit=0").exits(2).says("limit");
    project.run("tools call context.search query=a glob=none/**").exits(0).says("no file matches");
}

#[test]
fn chinese_japanese_and_identifiers_are_found() {
    let project = Project::new()
        .file("zh.md", "会员最多可以借阅三本图书。")
        .file("ja.md", "返却期限を過ぎた本には延滞料金がかかります。")
        .file("fees.go", "package fees\n\nfunc chargeLateFee() {}\n");
    assert_eq!(field(&search(&project, "如何借阅"), "path"), ["zh.md"]);
    assert_eq!(field(&search(&project, "延滞"), "path"), ["ja.md"]);
    assert_eq!(field(&search(&project, "charging late"), "path"), ["fees.go"]);
}

#[cfg(unix)]
#[test]
fn only_an_edited_file_is_indexed_again_even_if_its_size_and_time_are_kept() {
    let project = Project::new().file("a.md", "apple").file("b.md", "berry");
    assert!(indexed(&project).unwrap().starts_with("3 files"));
    wait_until("the stamps are trusted", || {
        assert_eq!(indexed(&project), None);
        let unstamped = "SELECT count(*) FROM files WHERE stamp IS NULL";
        let index = rusqlite::Connection::open(project.path(INDEX)).unwrap();
        index.query_row(unstamped, [], |row| row.get::<_, i64>(0)).unwrap() == 0
    });
    let modified = project.path("a.md").metadata().unwrap().modified().unwrap();
    project.write("a.md", "melon");
    std::fs::File::open(project.path("a.md")).unwrap().set_modified(modified).unwrap();
    assert!(indexed(&project).unwrap().starts_with("a.md"));
    project.remove("b.md");
    assert_eq!(field(&search(&project, "apple berry melon"), "text"), ["melon"]);
}

#[test]
fn no_state_of_the_index_changes_a_result() {
    let project = Project::example();
    let expected = search(&project, "overdue loan notices");
    let check = || assert_eq!(search(&project, "overdue loan notices"), expected);
    project.write("docs/passing.md", "loan loan overdue");
    assert_ne!(search(&project, "overdue loan notices"), expected);
    project.remove("docs/passing.md");
    check();
    let whole = std::fs::read(project.path(INDEX)).unwrap();
    for damaged in [b"not a database, by any means".as_slice(), &whole[..whole.len() / 2]] {
        project.write(INDEX, damaged);
        check();
        assert_eq!(indexed(&project), None);
    }
    let holder = rusqlite::Connection::open(project.path(INDEX)).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    check();
    // Windows removes no open database.
    #[cfg(windows)]
    drop(holder);
    project.remove(".specloom");
    let several = [(); 4].map(|()| project.spawn("tools call context.search query=loan"));
    let outputs = several.map(|child| crate::support::Output::of(child).exits(0).stdout);
    assert!(outputs.iter().all(|output| *output == outputs[0]));
    check();
    project.remove(".specloom");
    project.write(".specloom", "no folder can be made here");
    check();
}

#[test]
fn a_search_shows_only_what_its_own_fence_and_source_hold() {
    let project = Project::new()
        .file(".gitignore", "build\n")
        .file("build/out.md", "walrus built")
        .file(".env", "walrus=secret")
        .file("a.md", "walrus staged")
        .config("permissions: { read: [build] }")
        .committed();
    project.write("a.md", "walrus edited");
    assert_eq!(field(&search(&project, "walrus"), "text"), ["walrus edited", "walrus built"]);
    project.write("specloom.yaml", "");
    assert_eq!(field(&search(&project, "walrus"), "text"), ["walrus edited"]);
    let staged = project.run("tools call context.search query=walrus --staged").exits(0).json();
    assert_eq!(field(&staged, "text"), ["walrus staged"]);
}

const FIND: &str = r#"
    steps:
      write: { tool: fs.write_file, with: { path: docs/new.md, content: otter } }
      find: { needs: write, tool: context.search, with: { query: otter, glob: "docs/**" } }
    outputs: { out: "{{ steps.find.output | map(attribute='path') | sort }}" }
"#;

#[test]
fn a_preview_searches_its_own_writes_and_names_what_is_too_large() {
    let project = Project::with(FIND).file("docs/large.md", &"otter ".repeat(200_000));
    let report = project.report("run w --dry-run", 0);
    assert_eq!(report["outputs"]["out"], json!(["docs/new.md"]));
    assert_eq!(field(&report["findings"], "path"), ["docs/large.md"]);
    assert!(!field(&search(&project, "otter"), "path").contains(&"docs/new.md"));
}

#[test]
fn a_watcher_hears_of_an_edit_to_a_file_that_did_not_match() {
    let project = Project::with(FIND).file("docs/a.md", "seal");
    project.run("run w").exits(0);
    let mut watcher = Watcher::of(&project, "");
    watcher.until_output(json!(["docs/new.md"]));
    project.save("docs/a.md", "otter");
    watcher.until_output(json!(["docs/a.md", "docs/new.md"]));
}

#[test]
fn a_bare_heading_is_no_hit_unless_nothing_stands_under_it() {
    let project = Project::example().file("idea.md", "# Requirements\n");
    let hits = search(&project, "requirements");
    assert!(field(&hits, "text").contains(&"# Requirements"));
    assert!(!field(&hits, "text").contains(&"## Requirements"), "{hits}");
}

#[cfg(unix)]
#[test]
fn the_index_is_never_written_through_a_link() {
    let project = Project::new().file("a.md", "apple").file("../elsewhere", "");
    std::fs::create_dir_all(project.path(".specloom/index")).unwrap();
    std::os::unix::fs::symlink(project.path("../elsewhere"), project.path(INDEX)).unwrap();
    assert_eq!(field(&search(&project, "apple"), "path"), ["a.md"]);
    assert_eq!((project.read("../elsewhere"), indexed(&project)), (String::new(), None));
}

#[cfg(unix)]
#[test]
fn the_index_is_kept_in_a_state_folder_that_is_a_link_within_the_project() {
    let project = Project::new().file("a.md", "apple").file("state/.gitignore", "*\n");
    std::os::unix::fs::symlink("state", project.path(".specloom")).unwrap();
    assert!(indexed(&project).is_some());
    assert_eq!(indexed(&project), None);
}

#[test]
fn a_short_question_chooses_its_kind_and_prefers_what_is_in_force() {
    let requirement = "### Requirement: Sign in\n\nThe system SHALL ask a member for a name and a password at the desk.\n";
    let project = Project::new()
        .file("openspec/specs/members/spec.md", requirement)
        .file(
            "openspec/changes/archive/2026-01-01-add/specs/members/spec.md",
            "### Requirement: Password\n\nA password.\n",
        )
        .file("src/requirements.txt", "requirements mention password")
        .file(
            "tests/test_members.py",
            "def test_sign_in_needs_a_name_and_the_right_password(): pass\n",
        );
    for (words, first) in [
        ("which requirements mention passwords", "openspec/specs/members/spec.md"),
        ("password tests", "tests/test_members.py"),
        (
            "which change added passwords",
            "openspec/changes/archive/2026-01-01-add/specs/members/spec.md",
        ),
    ] {
        assert_eq!(
            project.run(&format!("search {words} --format json")).exits(0).json()[0]["path"],
            first
        );
        let report = project.run_words(&["run", "ask", words, "--format", "json"]).exits(0).json();
        assert_eq!(report["outputs"]["passages"][0]["path"], first);
    }
    let released =
        project.call("context.search", json!({"query": "which requirements mention passwords"}));
    assert_eq!(released.json()[0]["path"], "src/requirements.txt");
    project
        .run("search desk --color always")
        .exits(0)
        .prints("openspec/specs/members/spec.md:1")
        .prints("\x1b[33mdesk\x1b[0m");
    project.run("search zebra").exits(1).says("no passage matches");
    project.run("search desk --glob nowhere").exits(1).says("no file matches `nowhere`");
    let cited = Project::example().run("search ADR-2 --format json").exits(0).json();
    assert!(cited[0]["path"].as_str().unwrap().starts_with("docs/adr/0002-"), "{cited}");
}
