//! Which commits and branches have touched some paths. Each question takes one walk of the history.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::{branches, commit_of, run};
use crate::text::glob::name_matches;

/// One commit's edits of the paths that were asked about.
pub struct Touch {
    pub commit: String,
    pub parents: Vec<String>,
    /// After `.mailmap`.
    pub author: String,
    /// When it was written, in seconds since 1970.
    pub time: i64,
    pub paths: Vec<String>,
}

/// What a branch has that `HEAD` lacks.
pub struct BranchWork {
    /// Local names come first.
    pub names: Vec<String>,
    pub commit: String,
    /// The paths that its own commits have added, edited or deleted.
    pub paths: BTreeSet<String>,
}

/// Oldest first. A revision that does not exist is passed over.
fn log(
    root: &Path,
    flags: &[&str],
    revisions: &[&str],
    paths: &[&str],
) -> Result<Vec<Touch>, String> {
    let mut words =
        vec!["log", "--ignore-missing", "--stdin", "--reverse", "--root", "--no-renames"];
    words.extend(["--relative", "--name-only", "-z", "--encoding=UTF-8", "--no-notes"]);
    words.push("--format=%x01%H%x00%P%x00%aN%x00%at");
    let input = format!("{}\n--\n{}\n", revisions.join("\n"), paths.join("\n"));
    let log = run(root, &[&words, flags].concat(), &input)?;
    let log = String::from_utf8_lossy(&log);
    let touches = log.split('\u{1}').filter_map(|entry| {
        let mut fields = entry.split_terminator('\0').map(|field| field.trim_start_matches('\n'));
        Some(Touch {
            commit: fields.next()?.to_owned(),
            parents: fields.next()?.split_whitespace().map(str::to_owned).collect(),
            author: fields.next()?.to_owned(),
            time: fields.next()?.parse().ok()?,
            paths: fields.map(str::to_owned).collect(),
        })
    });
    Ok(touches.collect())
}

/// The commits of this branch, and of one that is being merged, that touch `paths`. Oldest first.
pub fn touches(root: &Path, paths: &[&str]) -> Result<Vec<Touch>, String> {
    log(root, &["--date-order"], &["HEAD", "MERGE_HEAD"], paths)
}

/// Like [`touches`], with every file of each commit.
pub fn whole_commits(root: &Path, paths: &[&str]) -> Result<Vec<Touch>, String> {
    log(root, &["--full-diff", "--no-merges"], &["HEAD"], paths)
}

/// Like [`touches`], with only the files that each commit adds.
pub fn additions(root: &Path, paths: &[&str]) -> Result<Vec<Touch>, String> {
    log(root, &["--date-order", "--diff-filter=A"], &["HEAD", "MERGE_HEAD"], paths)
}

/// The files below `paths` that a merge since `base` has added or deleted, as seen from either side.
pub fn moved_by_merges(root: &Path, base: &str, paths: &[&str]) -> Result<HashSet<String>, String> {
    let flags = ["--merges", "-m", "--full-history", "--diff-filter=AD"];
    let merges = log(root, &flags, &["HEAD", &format!("^{base}")], paths)?;
    Ok(merges.into_iter().flat_map(|touch| touch.paths).collect())
}

/// The files among `paths` in groups, in the order in which they came: first to the main branch, and
/// then to this one. A file that neither has had is left out.
pub fn arrivals(root: &Path, paths: &[&str]) -> Result<Vec<Vec<String>>, String> {
    let mut mains = ["origin/HEAD", "main", "master"].into_iter();
    let main = mains.find(|name| commit_of(root, name).is_some());
    let mut groups = Vec::new();
    for branch in main.into_iter().chain(["HEAD"]) {
        let added = log(root, &["--first-parent", "-m", "--diff-filter=A"], &[branch], paths)?;
        groups.extend(added.into_iter().map(|touch| touch.paths));
    }
    Ok(groups)
}

/// The local and remote branches that have commits of their own, with what those do below `paths`.
/// `pattern` is matched with and without a remote's name.
pub fn work_on_branches(
    root: &Path,
    pattern: Option<&str>,
    paths: &[&str],
) -> Result<Vec<BranchWork>, String> {
    let local: HashSet<String> = branches(root, false)?.into_iter().map(|one| one.name).collect();
    let mut names: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for branch in branches(root, true)? {
        let on_remote = branch.name.split_once('/').filter(|_| !local.contains(&branch.name));
        let is_chosen = |pattern| {
            name_matches(pattern, &branch.name)
                || on_remote.is_some_and(|(_, name)| name_matches(pattern, name))
        };
        if pattern.is_none_or(is_chosen) {
            names.entry(branch.commit).or_default().push(branch.name);
        }
    }
    if let Some(pattern) = pattern.filter(|_| names.is_empty()) {
        return Err(format!("no branch matches `{pattern}`; `git branch --all` lists them"));
    }
    let revisions: Vec<&str> = names.keys().map(String::as_str).chain(["^HEAD"]).collect();
    let commits = log(root, &["--full-history", "--sparse"], &revisions, paths)?;
    let commits: HashMap<&str, &Touch> = commits.iter().map(|one| (&*one.commit, one)).collect();
    let mut all = Vec::new();
    for (commit, names) in names.iter().filter(|(commit, _)| commits.contains_key(commit.as_str()))
    {
        let (mut seen, mut waiting, mut paths) = (HashSet::new(), vec![commit], BTreeSet::new());
        while let Some(next) = waiting.pop() {
            if let Some(touch) = commits.get(&**next).filter(|_| seen.insert(next)) {
                paths.extend(touch.paths.iter().cloned());
                waiting.extend(&touch.parents);
            }
        }
        all.push(BranchWork { names: names.clone(), commit: commit.clone(), paths });
    }
    all.sort_by_key(|work| (!local.contains(&work.names[0]), work.names[0].clone()));
    Ok(all)
}

/// The hash of each commit's file or folder, or none where it has none.
pub fn objects_named(root: &Path, names: &[(&str, &str)]) -> Result<Vec<Option<String>>, String> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let lines =
        names.iter().map(|(commit, path)| format!("{commit}:./{}\n", path.replace('\n', " ")));
    let answers =
        run(root, &["cat-file", "--batch-check=%(objectname)"], &lines.collect::<String>())?;
    let hash = |answer: &str| (!answer.contains(' ')).then(|| answer.to_owned());
    Ok(String::from_utf8_lossy(&answers).lines().map(hash).collect())
}
