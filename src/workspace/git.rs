//! The `git` program, asked in batches. Each answer is none where there is no git or no repository.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// The folder at or above `root` that holds `.git`.
pub fn top(root: &Path) -> Option<&Path> {
    root.ancestors().find(|folder| folder.join(".git").exists())
}

fn run(root: &Path, arguments: &[&str], input: &str) -> Option<Vec<u8>> {
    top(root)?;
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "-c", "log.showSignature=false", "-c", "log.follow=false"]);
    git.args(arguments)
        .current_dir(root)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = git.spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    // Written beside the reading, or both pipes could fill.
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    });
    output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

pub fn tracked_files(root: &Path) -> Option<BTreeSet<String>> {
    let listed = run(root, &["ls-files", "-z"], "")?;
    Some(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
}

/// For each of `paths`, the commits that changed it, oldest first.
pub fn commits_touching(root: &Path, paths: &[&str]) -> Option<HashMap<String, Vec<String>>> {
    if paths.is_empty() {
        return None;
    }
    let flags = [
        "log",
        "--stdin",
        "--reverse",
        "--topo-order",
        "--root",
        "--no-renames",
        "--relative",
        "--name-only",
        "-z",
        "--format=%x01%H",
    ];
    let log = run(root, &flags, &format!("HEAD\n--\n{}\n", paths.join("\n")))?;
    let mut commits: HashMap<String, Vec<String>> = HashMap::new();
    for entry in String::from_utf8_lossy(&log).split('\u{1}').skip(1) {
        let mut fields = entry.split_terminator('\0').map(|field| field.trim_start_matches('\n'));
        let commit = fields.next()?;
        fields.for_each(|path| commits.entry(path.to_owned()).or_default().push(commit.to_owned()));
    }
    Some(commits)
}

/// The content of each `COMMIT:PATH`, or none for one that does not exist.
pub fn blobs(root: &Path, names: &[String]) -> Option<Vec<Option<Vec<u8>>>> {
    let output = run(root, &["cat-file", "--batch=%(objectsize)"], &(names.join("\n") + "\n"))?;
    let mut rest = &output[..];
    let blobs = names.iter().map(|_| {
        let (header, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
        rest = after;
        let Ok(size) = String::from_utf8_lossy(header).trim().parse::<usize>() else {
            return Some(None);
        };
        rest = after.get(size + 1..)?;
        Some(Some(after[..size].to_vec()))
    });
    blobs.collect()
}
