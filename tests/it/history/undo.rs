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
    project.run("runs undo last").exits(0).says("wrote no file");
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
