//! The read fence against git's own verdicts.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;

use fastrand::Rng;

use crate::support::{Output, Project};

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

fn pick<'a>(random: &mut Rng, from: &[&'a str]) -> &'a str {
    from[random.usize(..from.len())]
}

fn random_rules(random: &mut Rng) -> String {
    let mut rules = String::new();
    for _ in 0..random.usize(..5) {
        rules += pick(random, &["", "", "", "!", "!", "/", "!/"]);
        let parts = (0..[1, 1, 2, 2, 3][random.usize(..5)]).map(|_| {
            let from = if random.bool() { NAMES } else { PATTERN_PARTS };
            pick(random, from)
        });
        rules += &parts.collect::<Vec<_>>().join("/");
        rules += pick(random, &["\n", "\n", "\n", "/\n", "  \n", "\r\n"]);
    }
    rules
}

/// Fills `folder` with files, folders and ignore files, and returns the files' paths.
fn random_tree(project: &Project, random: &mut Rng, folder: &str, depth: usize) -> Vec<String> {
    let ignore_file = format!("{folder}.gitignore");
    project.write(&ignore_file, random_rules(random));
    let mut files = vec![ignore_file];
    for name in (0..7).map(|_| pick(random, NAMES)).collect::<BTreeSet<_>>() {
        if depth > 0 && random.bool() {
            files.extend(random_tree(project, random, &format!("{folder}{name}/"), depth - 1));
        } else {
            project.write(&format!("{folder}{name}"), "x");
            files.push(format!("{folder}{name}"));
        }
    }
    files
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

#[test]
fn random_rules_hide_what_git_ignores() {
    let (mut hidden, mut shown) = (0, 0);
    for seed in 0..150 {
        let (project, random) = (Project::new(), &mut Rng::with_seed(seed));
        project.git("init -q");
        let mut exclude = ".git/info/exclude";
        if random.bool() {
            project.git("commit -q --allow-empty -m first");
            project.rename("", "../main");
            let mut git = project.program("git");
            git.current_dir(project.path("").parent().unwrap().join("main"));
            Output::of(git.args(["worktree", "add", "-q", "../project"]).spawn().unwrap()).exits(0);
            exclude = "../main/.git/info/exclude";
        }
        project.git(&format!("config core.ignoreCase {}", random.bool()));
        project.write(exclude, random_rules(random));
        project.write("../.config/git/ignore", random_rules(random));
        if random.bool() {
            project.write("../mine", random_rules(random));
            project.git(&format!(
                "config {}core.excludesFile ~/mine",
                pick(random, &["", "--global "])
            ));
        }
        project.write(".gitignore", random_rules(random));
        let folder = pick(random, &["", "", "a/b/"]);
        let files = random_tree(&project, random, folder, 2);
        // The rules of a repository that ignores the whole project do not apply to it.
        if !folder.is_empty() && !ignored_by_git(&project, &["a/b".into()]).is_empty() {
            continue;
        }
        let tracked = &files[random.usize(..files.len())];
        let mut git = project.program("git");
        Output::of(git.args(["--literal-pathspecs", "add", "-f", tracked]).spawn().unwrap())
            .exits(0);

        // Git takes a name with wildcards for a pattern when it looks in the index, so it is not asked.
        let is_clear = |path: &String| !path.contains(['*', '[']);
        let ignored = ignored_by_git(&project, &files);
        let expected = files.iter().filter(|file| !ignored.contains(*file)).cloned();
        let expected: BTreeSet<String> = expected.filter(is_clear).collect();
        let found: BTreeSet<String> =
            readable(&project, folder).into_iter().filter(is_clear).collect();
        assert_eq!(found, expected, "seed {seed}");
        hidden += ignored.len();
        shown += expected.len();
    }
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
