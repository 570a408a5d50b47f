//! The git merge driver: setting it up in one clone, and merging a file when git calls it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::script::{self, Block};
use crate::cli::Exit;
use crate::cli::args::MergeArgs;
use crate::config::BASELINE_FILE;
use crate::documents::Documents;
use crate::engine::merge_file;
use crate::openspec::archive::BASE_FILE;
use crate::storage::Draft;
use crate::text::encoding;
use crate::text::markdown::conflict::Markers;
use crate::text::merge::Versions;
use crate::workspace::{git, path};

const SECTION: &str = "merge.specloom";

/// The lines of `info/attributes` that name the driver. They are local, like the driver itself, so
/// they hold on every branch and there is nothing to commit.
pub struct Attributes<'a> {
    root: &'a Path,
    pub file: PathBuf,
    text: String,
    block: Block,
}

impl<'a> Attributes<'a> {
    pub fn find(root: &'a Path) -> Result<Self, String> {
        let file = git::own_path(root, "info/attributes")?;
        let text = match fs::read_to_string(&file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|cause| format!("cannot read `{}`: {cause}", file.display()))?,
        };
        let folder = git::prefix(root);
        let block =
            Block { label: format!("./{folder}"), folder, repository: None, fallback: None };
        Ok(Self { root, file, text, block })
    }

    pub fn has_driver(&self) -> bool {
        self.block.replaced(&self.text, "").is_some()
    }

    /// `answers` is the folder of recorded answers.
    pub fn install(&self, answers: &Path) -> Result<&'static str, String> {
        let mut patterns = vec![
            "**/openspec/**/specs/**/spec.md".to_owned(),
            "**/openspec/links/**/*.jsonl".to_owned(),
            format!("**/{BASE_FILE}"),
            format!("**/{BASELINE_FILE}"),
        ];
        if let Ok(inside) = answers.strip_prefix(self.root) {
            patterns.push(path::join(&literal(&path::from_system(inside)), "*.json"));
        }
        let folder = literal(&self.block.folder);
        let lines =
            patterns.iter().map(|one| format!("/{} merge=specloom\n", path::join(&folder, one)));
        let block = self.block.marked(&lines.collect::<String>());
        // Without the last part, a missing program would leave our side alone in the file, unmarked.
        let own =
            std::env::current_exe().ok().map(|path| path.to_string_lossy().replace('%', "%%"));
        let command = format!(
            "{} hook merge -- %O %A %B %L %P %X %Y; status=$?; [ $status -gt 1 ] || exit $status; \
             git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B",
            script::program(own.as_deref())
        );
        git::configure(self.root, &[&format!("{SECTION}.name"), "specloom, by requirement"])?;
        git::configure(self.root, &[&format!("{SECTION}.driver"), &command])?;
        // The block goes first, so that a later line of the user's own wins.
        self.write(&self.block.replaced(&self.text, &block).unwrap_or(block + &self.text))?;
        Ok("git now merges specs by requirement")
    }

    pub fn uninstall(&self) -> Result<&'static str, String> {
        let rest = self.block.replaced(&self.text, "").unwrap_or_else(|| self.text.clone());
        self.write(&rest)?;
        let is_configured =
            git::configure(self.root, &["--get", &format!("{SECTION}.driver")]).is_ok();
        // Another project of the repository may still use the driver.
        if is_configured && !rest.contains("merge=specloom") {
            git::configure(self.root, &["--remove-section", SECTION])?;
        }
        Ok("the merge driver was taken out")
    }

    fn write(&self, text: &str) -> Result<(), String> {
        let write = || {
            if text.is_empty() {
                return fs::remove_file(&self.file);
            }
            self.file.parent().map_or(Ok(()), fs::create_dir_all)?;
            Draft::new(&self.file, text.as_bytes())?.replace().map(drop)
        };
        write().map_err(|cause| cause.to_string())
    }
}

/// A pattern that matches this path. White space would end it, so any character stands in for that.
fn literal(path: &str) -> String {
    regex!(r"[*?\[\\]").replace_all(path, r"\$0").replace(char::is_whitespace, "?")
}

/// Leaves the result in our file. Above status 1 that file is as it was, and git's own merge follows.
pub fn merge(arguments: &MergeArgs) -> Exit {
    let MergeArgs { base, ours, theirs, path, .. } = arguments;
    let Some(files) = (Versions { base, ours, theirs }).map(|file| fs::read(file).ok()).transpose()
    else {
        return Exit::Failed;
    };
    let Some(texts) = files.each_ref().map(|bytes| encoding::decode(bytes).ok()).transpose() else {
        return Exit::Failed;
    };
    let mut markers = Markers { size: arguments.marker_size.into(), ..Markers::default() };
    // Git before 2.44 passes `%X` on as it is.
    if !arguments.our_label.starts_with('%') {
        (markers.ours, markers.theirs) =
            (arguments.our_label.clone(), arguments.their_label.clone());
    }
    let Some(merged) = merge_file(&Documents, path, texts.each_ref().map(String::as_str), &markers)
    else {
        return Exit::Failed;
    };
    let bytes = encoding::encode_like(&merged.text, Some(&files.ours));
    match Draft::new(ours, &bytes).and_then(Draft::replace) {
        Ok(_) if merged.conflicts == 0 => Exit::Clean,
        Ok(_) => Exit::Findings,
        Err(cause) => Exit::failed_with(&format!("cannot write the merge of `{path}`: {cause}")),
    }
}
