//! What a kill, a full disk or a crowd leaves behind.

use std::time::Duration;

use serde_json::json;

use crate::support::{Output, Project, Watcher};

const KILLS: usize = 100;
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
    let (mut random, mut completed) = (fastrand::Rng::with_seed(9), 0);
    for attempt in 0..KILLS {
        let project = fresh().env("SPECLOOM_HISTORY", "off");
        let sign =
            project.path([".specloom/journal", ".specloom/journal/landing.json"][attempt % 2]);
        let mut child = project.spawn(line);
        while !sign.exists() && child.try_wait().unwrap().is_none() {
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
#[test]
fn a_full_disk_changes_no_file_and_the_next_run_works() {
    let project = twelve_files();
    project.edit("workflows/rewrite.yaml", "new {{ item }}", "{{ 'x' * 1000 * item }}");
    let old = project.snapshot();
    let mut limited = project.program("bash");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 8; exec \"$0\" run w",
        env!("CARGO_BIN_EXE_specloom"),
    ]);
    Output::of(limited.spawn().unwrap()).exits(3).says("File too large");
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
