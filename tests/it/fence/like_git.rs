//! The read fence against git's own verdicts.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::Stdio;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{Output, Project, slow_cases};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "a", "b", "A", "ab", "Ab", "a.js", "b.map", "{a,b}", "{{x}}", "a b", "a ", "#a", "!a", "[a]", "a*",
    "a-", "é", "1", "]",
];
#[rustfmt::skip]
const PATTERN_PARTS: &[&str] = &[
    "*", "*", "**", "**", "?", "??", "a*", "*b", "*.{js,map}", "*.js", "[ab]", "[!a]", "[^a]*", "[A-B]*",
    "[]]", "[a-]*", "[[:upper:]]*", "[[:digit:]]", "[[:nope:]]", "[a", "\\#a", "\\!a", "\\[a]", "a\\*",
    "a\\ ", "a\\", "*\\b", "?**", "[\\]-b]",
];

/// The text of an ignore file.
fn rules() -> impl Strategy<Value = String> {
    let start = select(vec!["", "", "", "!", "!", "/", "!/"]);
    let part = || prop_oneof![select(NAMES), select(PATTERN_PARTS)];
    let parts = prop_oneof![2 => vec(part(), 1..3), 1 => vec(part(), 1..4)];
    let end = select(vec!["\n", "\n", "\n", "/\n", "  \n", "\r\n"]);
    let rule =
        (start, parts, end).prop_map(|(start, parts, end)| [start, &parts.join("/"), end].concat());
    vec(rule, 0..5).prop_map(|rules| rules.concat())
}

#[derive(Debug, Clone)]
struct Folder {
    rules: String,
    /// `None` stands for a file.
    entries: BTreeMap<&'static str, Option<Folder>>,
}

fn folder(depth: usize) -> BoxedStrategy<Folder> {
    let entry = match depth {
        0 => Just(None).boxed(),
        _ => prop::option::of(folder(depth - 1)).boxed(),
    };
    let folder = (rules(), vec((select(NAMES), entry), 0..13));
    folder
        .prop_map(|(rules, entries)| Folder { rules, entries: entries.into_iter().collect() })
        .boxed()
}

impl Folder {
    /// Writes the folder's files, with `prefix` before each path, and returns the paths.
    fn write(&self, project: &Project, prefix: &str) -> Vec<String> {
        let mut files = vec![format!("{prefix}.gitignore")];
        project.write(&files[0], &self.rules);
        for (name, entry) in &self.entries {
            if let Some(folder) = entry {
                files.extend(folder.write(project, &format!("{prefix}{name}/")));
            } else {
                project.write(&format!("{prefix}{name}"), "x");
                files.push(format!("{prefix}{name}"));
            }
        }
        files
    }
}

fn ignored_by_git(project: &Project, paths: &[String]) -> BTreeSet<String> {
    let mut git = project.program("git");
    let mut git =
        git.args(["check-ignore", "--stdin", "-z"]).stdin(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(paths.join("\0").as_bytes()).unwrap();
    let output = Output::of(git);
    assert!(matches!(output.code, Some(0 | 1)), "{}", output.stderr);
    output.stdout.split_terminator('\0').map(str::to_owned).collect()
}

/// The files that the project in `folder` may read, from the top.
fn readable(project: &Project, folder: &str) -> BTreeSet<String> {
    let found =
        project.run(&format!("-C ./{folder} tools call fs.discover glob=**")).exits(0).json();
    let paths = found.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    paths.map(|path| format!("{folder}{path}")).filter(|path| path != "specloom.yaml").collect()
}

#[cfg(unix)]
#[test]
fn random_rules_hide_what_git_ignores() {
    let (hidden, shown) = (Cell::new(0), Cell::new(0));
    proptest!(slow_cases(150), |(
        is_worktree in any::<bool>(),
        ignores_case in any::<bool>(),
        [excluded, users, top] in [rules(), rules(), rules()],
        configured in prop::option::of((select(vec!["", "--global "]), rules())),
        root in select(vec!["", "", "a/b/"]),
        tree in folder(2),
        tracked in any::<Index>(),
    )| {
        let project = Project::new();
        project.git("init -q");
        let mut exclude = ".git/info/exclude";
        if is_worktree {
            project.git("commit -q --allow-empty -m first");
            project.rename("", "../main");
            let mut git = project.program("git");
            git.current_dir(project.path("").parent().unwrap().join("main"));
            Output::of(git.args(["worktree", "add", "-q", "../project"]).spawn().unwrap()).exits(0);
            exclude = "../main/.git/info/exclude";
        }
        project.git(&format!("config core.ignoreCase {ignores_case}"));
        project.write(exclude, excluded);
        project.write("../.config/git/ignore", users);
        if let Some((scope, rules)) = configured {
            project.write("../mine", rules);
            project.git(&format!("config {scope}core.excludesFile ~/mine"));
        }
        project.write(".gitignore", top);
        let files = tree.write(&project, root);
        // The rules of a repository that ignores the whole project do not apply to it.
        if !root.is_empty() && !ignored_by_git(&project, &["a/b".into()]).is_empty() {
            return Ok(());
        }
        let tracked = tracked.get(&files);
        let mut git = project.program("git");
        Output::of(git.args(["--literal-pathspecs", "add", "-f", tracked]).spawn().unwrap())
            .exits(0);

        // Git takes a name with wildcards for a pattern when it looks in the index, so it is not asked.
        let is_clear = |path: &String| !path.contains(['*', '[']);
        let ignored = ignored_by_git(&project, &files);
        let expected = files.iter().filter(|file| !ignored.contains(*file)).cloned();
        let expected: BTreeSet<String> = expected.filter(is_clear).collect();
        let found: BTreeSet<String> =
            readable(&project, root).into_iter().filter(is_clear).collect();
        prop_assert_eq!(&found, &expected);
        hidden.update(|count| count + ignored.len());
        shown.update(|count| count + expected.len());
    });
    let (hidden, shown) = (hidden.get(), shown.get());
    assert!(hidden > 1000 && shown > 1000, "{hidden} hidden, {shown} shown");
}

#[test]
fn a_nested_repository_adds_its_rules_and_a_submodule_has_only_its_own() {
    let project = Project::new().file(".gitignore", "*.log\n").committed();
    for inner in ["nested", "module"] {
        for name in ["a.log", "a.tmp", "tracked.tmp", "a.md"] {
            project.write(&format!("{inner}/{name}"), "x");
        }
        project.git(&format!("init -q {inner}"));
        project.write(&format!("{inner}/.git/info/exclude"), "*.tmp");
        project.git(&format!("-C {inner} add -f tracked.tmp"));
        project.git(&format!("-C {inner} commit -q -m first"));
    }
    project.git("add module");
    let expected =
        ".gitignore module/a.log module/a.md module/tracked.tmp nested/a.md nested/tracked.tmp";
    assert_eq!(Vec::from_iter(readable(&project, "")).join(" "), expected);
}

#[test]
fn a_conditional_include_counts() {
    let project = Project::new().file("a.log", "x").committed().file("b.log", "x");
    project.write("../.gitconfig", "[includeIf \"gitdir:~/project/\"]\npath = work\n");
    project.write("../work", "[core]\nexcludesFile = ~/mine\n");
    project.write("../mine", "*.log\n");
    project.git("check-ignore b.log");
    assert_eq!(Vec::from_iter(readable(&project, "")), ["a.log"]);
}

#[test]
fn when_git_cannot_say_what_is_tracked_that_is_said() {
    let project = Project::new().file("a.log", "x").file("a.md", "x").committed();
    let project = project.file(".gitignore", "*.log\n").env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let doubt = "git cannot say whether it is tracked";
    project.run("tools call fs.read_file path=a.log").exits(3).says(doubt).says("safe.directory");
    project.run("tools call fs.discover glob=a.*").exits(0).prints("a.md").says(doubt);
    assert_eq!(project.run("tools call fs.discover glob=*.md").exits(0).stderr, "");
}
