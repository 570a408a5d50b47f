use super::database;
use crate::support::Project;

fn written() -> Project {
    let yaml = "
        steps:
          change: { tool: fs.write_file, with: { path: docs/a.md, content: new } }
          add: { tool: fs.write_file, with: { path: notes/deep/b.md, content: new } }
          delete: { tool: fs.delete_file, with: { path: docs/c.bin } }
    ";
    let project = Project::with(yaml).config("permissions: { write: [notes] }");
    project.write("docs/a.md", "\u{feff}old\r\n");
    project.write("docs/c.bin", [0, 255, 1]);
    project
}

#[test]
fn files_come_back_byte_for_byte() {
    let project = written();
    let before = project.snapshot();
    project.run("run w --dry-run").exits(0);
    project.run("runs show 1").exits(0).prints("via cli, preview)");
    project.run("runs undo 1").exits(0).says("wrote no file");
    project.run("runs undo last").exits(2).says("no run in history wrote a file");
    project.run("run w").exits(0);
    let after = project.snapshot();
    project.run("runs undo 2 --dry-run").exits(0).prints("would delete notes/deep/b.md");
    assert_eq!(project.snapshot(), after);
    project.run("runs undo 2").exits(0).prints("restored docs/a.md");
    assert_eq!((project.snapshot(), project.has("notes")), (before, false));
    project.run("runs undo 2").exits(0).says("as they were before it");
}

#[test]
fn a_later_edit_or_the_fence_keeps_every_file_as_it_is() {
    let project = written();
    project.run("run w").exits(0);
    project.write("docs/a.md", "typed");
    project.write("specloom.yaml", "");
    let before = project.snapshot();
    let output = project.run("runs undo 1").exits(3);
    output.says("`docs/a.md` has changed since").says("`permissions.write`");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn an_archive_is_undone_whole() {
    let project = Project::example();
    let before = project.snapshot();
    project.run("run archive change=exempt-volunteers").exits(0);
    assert!(!project.has("openspec/changes/exempt-volunteers"));
    project.run("runs undo last").exits(0);
    assert_eq!(project.snapshot(), before);
}

#[test]
fn last_is_the_last_run_that_wrote_files() {
    let project = written();
    let before = project.snapshot();
    for line in ["run w", "tools call core.value value=1", "tools call fs.read_file path=docs/a.md"]
    {
        project.run(line).exits(0);
    }
    assert_eq!(project.report("runs undo last --dry-run", 0)["run"]["id"], 1);
    let output = project.run("runs undo last").exits(0).prints("via cli)\nrestored docs/a.md");
    assert!(output.stdout.starts_with("run 1: w (20"), "{}", output.stdout);
    assert_eq!(project.snapshot(), before);
}

#[test]
fn last_does_not_pass_over_a_run_that_wrote_and_was_killed() {
    let project = written();
    project.run("run w").exits(0);
    project.run("tools call fs.write_file path=docs/d.md content=x").exits(0);
    project.run("tools call fs.read_file path=docs/d.md").exits(0);
    // Both are killed before anything but their steps is recorded.
    let kill = "DELETE FROM files WHERE run > 1; DELETE FROM entries WHERE run > 1;
        UPDATE runs SET alive_at = 1, data = json_set(data, '$.elapsed_ms', null) WHERE id > 1";
    database(&project).execute_batch(kill).unwrap();
    project.run("runs undo last").exits(2).says("run 2 has not ended, or was killed");
}

#[test]
fn last_is_unknown_after_a_landing_that_was_cut_short() {
    let project = written();
    project.run("run w").exits(0);
    project.write(".specloom/journal/landing.json", "");
    project.run("runs undo last").exits(2).says("was killed while it wrote");
    assert_eq!(project.read("docs/a.md"), "\u{feff}new");
}

#[test]
fn with_history_off_a_number_is_needed() {
    let project = written();
    project.run("run w").exits(0);
    let project = project.env("SPECLOOM_HISTORY", "off");
    project.run("runs undo last").exits(2).says("may not be recorded").says("the run's number");
    assert_eq!(project.read("docs/a.md"), "\u{feff}new");
    project.run("runs undo 1").exits(0).prints("restored docs/a.md");
}
