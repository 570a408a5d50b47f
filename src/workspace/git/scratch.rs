//! A repository of specloom's own making, for a workflow's test.

use std::path::Path;
use std::process::Command;

use super::cannot_start;

/// Makes `root` a repository with all its files in one commit, which is the same on every machine.
pub fn commit_all(root: &Path) -> Result<(), String> {
    let commit = ["commit", "--quiet", "--allow-empty", "--message", "Start"];
    let init = ["init", "--quiet", "--template=", "--initial-branch=main"];
    for arguments in [&init[..], &["add", "--all", "--force"], &commit] {
        let mut git = Command::new("git");
        // In a hook, git's variables would send the commit to the user's repository.
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| name.to_string_lossy().starts_with("GIT_")) {
            git.env_remove(name);
        }
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", root.join(".git/no-config"));
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "specloom");
            git.env(format!("GIT_{role}_EMAIL"), "specloom@example.invalid");
            git.env(format!("GIT_{role}_DATE"), "2020-01-01T00:00:00Z");
        }
        let output = git.args(arguments).current_dir(root).output().map_err(cannot_start)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("`git {}` failed: {}", arguments[0], said.trim()));
        }
    }
    Ok(())
}
