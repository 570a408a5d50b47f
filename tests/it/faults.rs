//! What a kill, a full disk, damage or a crowd leaves behind. `providers/faults.rs`, `mcp.rs` and
//! `history/faults.rs` have the faults of providers, servers and history.

#[cfg(unix)]
use std::os::unix::process::CommandExt;
use std::time::Duration;

use serde_json::json;

use crate::support::{Output, Project, Provider, Watcher};

/// Windows takes far longer to start a program.
const KILLS: usize = if cfg!(windows) { 15 } else { 100 };
const REWRITE: &str = r#"
    steps:
      write: { for_each: range(12), tool: fs.write_file, with: { path: "docs/{{ item }}", content: "new {{ item }}" } }
"#;

fn twelve_files() -> Project {
    let project = Project::with("steps: { all: { tool: workflow.rewrite } }");
    (0..12).step_by(2).for_each(|number| project.write(&format!("docs/{number}"), "old"));
    project.file("workflows/rewrite.yaml", REWRITE)
}

/// Kills `line` at random moments from the start of its landing. After the next run the project must
/// be as it was, or as if nothing had gone wrong.
fn kill_while_landing(fresh: impl Fn() -> Project, line: &str) {
    let unharmed = fresh();
    let old = unharmed.snapshot();
    unharmed.run(line).exits(0);
    let new = unharmed.snapshot();
    assert_ne!(old, new);
    let replaced = old.keys().find(|path| old.get(*path) != new.get(*path)).unwrap();
    let (mut random, mut completed) = (fastrand::Rng::with_seed(9), 0);
    for attempt in 0..KILLS {
        let project = fresh().env("SPECLOOM_HISTORY", "off");
        // Waiting for a replaced file reaches the middle of a landing however slow the system is.
        let is_due = || match attempt % 3 {
            0 => project.path(".specloom/journal").exists(),
            1 => project.path(".specloom/journal/landing.json").exists(),
            _ => std::fs::read(project.path(replaced)).ok().as_ref() != old.get(replaced),
        };
        let mut child = project.spawn(line);
        while !is_due() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let longest = 1 << random.u32(..14);
        std::thread::sleep(Duration::from_micros(random.u64(..longest)));
        child.kill().and_then(|()| child.wait()).unwrap();
        let next = project.run("tools call core.value value=1").exits(0);
        completed += usize::from(next.stderr.contains("finished writing"));
        let now = project.snapshot();
        assert!(now == old || now == new, "attempt {attempt} left {:#?}", now.keys());
    }
    assert!(completed > 0, "no kill fell within a landing");
}

#[test]
fn a_killed_archive_is_whole_or_absent() {
    kill_while_landing(
        || Project::fixture("archive-order"),
        "tools call openspec.archive change=a",
    );
}

#[test]
fn a_killed_landing_is_whole_or_absent() {
    kill_while_landing(twelve_files, "run w");
}

/// A limit on the size of files stands in for it: a write fails partway, and that needs no mount.
#[cfg(unix)]
#[test]
fn a_full_disk_changes_no_file_and_the_next_run_works() {
    let project = twelve_files();
    project.edit("workflows/rewrite.yaml", "new {{ item }}", "{{ 'x' * 1000 * item }}");
    let old = project.snapshot();
    project.run_after("ulimit -f 8", "run w").exits(3).says("File too large");
    assert_eq!(project.snapshot(), old);
    project.run("run w").exits(0);
    assert_eq!(project.read("docs/11").len(), 11_000);
}

#[test]
fn a_project_that_can_keep_no_state_is_still_checked_and_is_not_half_written() {
    Project::example()
        .file(".specloom", "in the way")
        .run("run check")
        .exits(0)
        .prints("audit/overlap");
    let project = twelve_files().file(".specloom", "in the way");
    let old = project.snapshot();
    project.run("run w").exits(3).says(".specloom");
    assert_eq!(project.snapshot(), old);
}

#[cfg(unix)]
#[test]
fn a_read_only_project_is_checked_and_replayed_and_pays_for_nothing() {
    let provider = Provider::echo();
    let project = Project::example().config(&provider.config());
    project.run("run overview").exits(0);
    project.remove("docs/spec-index.md");
    let (old, program) = (project.snapshot(), project.path("../specloom"));
    provider.take();
    // Root ignores modes, and the user who stands in for it may not reach the build folder.
    std::fs::copy(env!("CARGO_BIN_EXE_specloom"), &program).unwrap();
    let chmod =
        |mode| Output::of(project.program("chmod").args(["-R", mode, ".."]).spawn().unwrap());
    chmod("a+rX,a-w").exits(0);
    let run = |line: &str| {
        let mut command = project.program(program.to_str().unwrap());
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        Output::of(command.args(line.split(' ')).spawn().unwrap())
    };
    run("run").exits(0).prints("audit/overlap").says("this run is not recorded");
    run("run overview --check").exits(1).prints("docs/spec-index.md");
    run("run index").exits(3).says("Permission denied");
    run("run overview --check --refresh").exits(3).says("cannot record answers");
    run("tools call context.search query=loan").exits(0).prints("loans/spec.md");
    run("runs").exits(0).prints("overview");
    chmod("u+w").exits(0);
    assert_eq!((project.snapshot(), provider.count()), (old, 0));
}

#[test]
fn a_damaged_receipt_or_once_record_costs_no_edit_and_repeats_nothing() {
    let write = "tool: fs.write_file, with: { path: docs/a, content: made }";
    for (key, code) in [("generates: docs/a", 0), ("once: k", 3)] {
        for damage in ["", "{\"version\": 1, \"ha", "[]", "\0\0\0"] {
            let project = Project::with(&format!("steps: {{ a: {{ {key}, {write} }} }}"));
            project.run("run w").exits(0);
            project.write("docs/a", "edited");
            std::fs::write(&project.answers()[0], damage).unwrap();
            project.run("run w").exits(code).says("is damaged");
            assert_eq!(project.read("docs/a"), "edited");
        }
    }
}

#[test]
fn a_damaged_journal_is_reported_and_kept() {
    let outside = r#"{"version": 1, "files": [{"path": "../x", "before": null, "delete": false}]}"#;
    for damage in ["", "{\"version\": 1, \"fi", outside] {
        let project = twelve_files()
            .file(".specloom/journal/0", "unlanded")
            .file(".specloom/journal/landing.json", damage);
        project.run("run w").exits(0).says("its journal is damaged");
        assert_eq!(project.read(".specloom/kept/1-journal/0"), "unlanded");
        assert_eq!((project.read("docs/0").as_str(), project.has("../x")), ("new 0", false));
    }
}

#[test]
fn two_runs_and_a_watcher_end_on_one_whole_result() {
    let yaml =
        "steps: { all: { tool: workflow.rewrite } }\noutputs: { out: \"{{ 'source' | read }}\" }";
    let project = twelve_files().file("workflows/w.yaml", yaml).file("source", "0");
    project.edit("workflows/rewrite.yaml", "new {{ item }}", "{{ 'source' | read }}");
    let mut watcher = Watcher::of(&project, "");
    watcher.until_output(json!("0"));
    for round in 1..=5 {
        let runs = [project.spawn("run w"), project.spawn("run w")];
        project.save("source", &round.to_string());
        for output in runs.map(Output::of) {
            assert!(
                output.code == Some(0) || output.stderr.contains("changed"),
                "{}",
                output.stderr
            );
        }
    }
    crate::support::wait_until("every file has the last text", || {
        (0..12).all(|number| project.read(&format!("docs/{number}")) == "5")
    });
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_no_file_in_the_way_of_setting_up() {
    let project = Project::new();
    project.remove("specloom.yaml");
    let project = project.env("OLLAMA_HOST", &Provider::echo().address);
    for line in ["init", "copy index"] {
        let old = project.snapshot();
        project.run_after("ulimit -f 0", line).exits(3).says("File too large");
        assert_eq!(project.snapshot(), old);
        project.run(line).exits(0);
    }
}

#[test]
fn records_that_are_started_at_once_get_numbers_of_their_own() {
    let project = Project::example();
    let runs: Vec<_> = (0..6).map(|one| project.spawn(&format!("run adr title=t{one}"))).collect();
    let paths = runs.into_iter().map(|run| Output::of(run).exits(0).stdout);
    let mut numbers: Vec<_> = paths.map(|path| path["docs/adr/".len()..][..4].to_owned()).collect();
    numbers.sort();
    assert_eq!(numbers, ["0004", "0005", "0006", "0007", "0008", "0009"]);
}

#[test]
fn doctor_names_a_damaged_history() {
    let project = Project::new().file(".specloom/history.db", &"junk".repeat(100));
    project.run("doctor").exits(1).prints("history.db` is damaged");
}
