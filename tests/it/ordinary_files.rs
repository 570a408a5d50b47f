//! Files as editors save them give what the clean files give, or a message that names the cause.

use serde_json::Value;

use crate::support::Project;

type Variant = (&'static str, fn(&str) -> Vec<u8>);

const VARIANTS: [Variant; 7] = [
    ("a byte order mark", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("UTF-16, as Windows saves it", |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
    ("big-endian UTF-16", |text| utf16(text, u16::to_be_bytes)),
    ("trailing spaces", |text| text.replace('\n', "  \n").into()),
    ("no final newline", |text| text.trim_end().into()),
    ("blank lines at the end", |text| format!("{text}\n \n\n").into()),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

/// What depends on the config, a workflow, the specs, the changes and the decisions.
fn results(project: &Project) -> Vec<Value> {
    let reports = ["run check", "run status", "run wording"].map(|line| project.report(line, 0));
    let lists = ["adr.list", "openspec.list", "openspec.tasks"];
    let lists = lists.map(|tool| project.run(&format!("tools call {tool}")).exits(0).json());
    reports.into_iter().map(without_offsets).chain(lists).collect()
}

/// Offsets count the saved bytes, and so rightly differ. Lines and columns must not.
fn without_offsets(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.shift_remove("offset");
            fields.values_mut().for_each(|field| *field = without_offsets(field.take()));
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| *item = without_offsets(item.take()))
        }
        _ => {}
    }
    value
}

#[test]
fn the_way_that_files_are_saved_changes_no_result() {
    let clean = results(&Project::example());
    assert!(clean[0]["findings"].to_string().contains("audit/overlap"));
    for (name, save) in VARIANTS {
        let project = Project::example();
        for (path, bytes) in project.snapshot() {
            if !(name.contains("UTF-16") && path.starts_with("openspec/")) {
                project.write(&path, save(str::from_utf8(&bytes).unwrap()));
            }
        }
        assert_eq!(results(&project), clean, "{name}");
    }
}

/// The OpenSpec CLI reads these as noise, and a team may use both tools.
#[test]
fn a_file_of_openspec_in_utf16_is_named() {
    let change = "openspec/changes/exempt-volunteers";
    let of_change = ["specs/loans/spec.md", "tasks.md", ".openspec.yaml"];
    let of_change = of_change.map(|name| format!("{change}/{name}"));
    let others = ["openspec/specs/holds/spec.md", "openspec/config.yaml"].map(String::from);
    for path in of_change.iter().chain(&others) {
        let project = Project::example().file("openspec/config.yaml", "schema: spec-driven\n");
        let bytes = utf16(&project.read(path), u16::to_le_bytes);
        for with_or_without_mark in [&bytes[..], &bytes[2..]] {
            project.write(path, with_or_without_mark);
            let report = project.run("run --format json").json();
            let names = |one: &Value| one["path"] == **path && one.to_string().contains("UTF-16");
            assert!(report["findings"].as_array().unwrap().iter().any(names), "{path}: {report}");
            if path.ends_with(".md") {
                let reader = match path.as_str() {
                    _ if path.ends_with("tasks.md") => "tasks",
                    _ if path.starts_with(change) => "requirements change=exempt-volunteers",
                    _ => "requirements",
                };
                for call in ["list", reader].map(|tool| format!("tools call openspec.{tool}")) {
                    project.run(&call).exits(3).says(&format!("`{path}` is UTF-16"));
                }
            }
        }
    }
}

#[test]
fn what_cannot_be_read_is_named_with_its_cause() {
    let adr = "docs/adr/0001-keep-records-in-sqlite.md";
    let files = ["specloom.yaml", "workflows/overview.yaml", "openspec/specs/loans/spec.md", adr];
    for path in files {
        let text = Project::example().read(path);
        for (bytes, cause) in [
            ([text.as_bytes(), b"# caf\xe9\n"].concat(), "not valid UTF-8"),
            (utf16(&text, u16::to_le_bytes)[2..].to_vec(), "UTF-16 without a byte order mark"),
        ] {
            let project = Project::example();
            project.write(path, bytes);
            let output = project.run("run overview --dry-run");
            let said = output.stdout + &output.stderr;
            assert!(output.code != Some(0), "{path} passed: {said}");
            assert!(said.contains(cause) && said.contains(path), "{path}: {said}");
        }
    }
}

#[test]
fn tabs_may_separate_but_not_indent_yaml() {
    let yaml = "steps:\n  a:\n    tool:\tcore.value\n    with: {value:\t1}\t\n\
        outputs: {a: '{{ steps.a.output }}'}";
    assert_eq!(Project::with(yaml).report("run w", 0)["outputs"]["a"], 1);
    Project::with("steps:\n\ta: { tool: openspec.list }").run("run w").exits(2).says("tabs");
    Project::new().config("budget:\n\ttokens: 1").run("list").exits(2).says("tabs");
}

#[test]
fn paths_and_text_may_be_in_any_script() {
    let example = Project::example();
    let (project, root) = (Project::new(), "Mes projets/café 図書館");
    for (path, bytes) in example.snapshot() {
        let path = path.replace("specs/holds", "specs/réservations 予約");
        let text = String::from_utf8(bytes).unwrap().replace("member", "члена 会員");
        project.write(&format!("{root}/{}", path.replace("wording", "précision des mots")), text);
    }
    let run = |words: &[&str]| project.run_words(&[&["-C", root], words].concat()).exits(0);
    run(&["run"]).prints("specs: 3\nchanges: 2\ndecisions: 3");
    run(&["run", "précision des mots"]).prints("warning[");
    run(&["tools", "call", "openspec.requirements", "spec=réservations 予約"]).prints("члена 会員");
    run(&["run", "adr", "title=Données 保存"]);
    run(&["tools", "call", "adr.list"]).prints("Données 保存");
    run(&["runs", "show", "2"]).prints("précision des mots");
}
