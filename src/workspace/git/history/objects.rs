//! Reads objects from one long-lived `git cat-file`, in the form that a checkout would give them.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use super::HistoryError;
use crate::workspace::git::filters::is_filter_name;
use crate::workspace::git::{cannot_start, command, run, text};

pub struct ObjectReader {
    folder: PathBuf,
    process: Option<CatFile>,
    /// Set after the first failure, so that a partial clone does not wait for an unreachable
    /// remote once for each object.
    is_offline: bool,
    /// The results of `check_decoded`, by the object's hash.
    decoded: HashMap<String, Result<(), HistoryError>>,
}

struct CatFile {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    /// A name that no object has. With `--filters`, git announces the size from before filtering,
    /// so the end of a reply is found by asking for this name next.
    sentinel: String,
}

impl ObjectReader {
    /// Git starts in `folder` on the first read.
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            process: None,
            is_offline: false,
            decoded: HashMap::new(),
        }
    }

    /// The object with this hash. `path`, from the top of the work tree, selects the smudge filter.
    pub fn read(&mut self, hash: &str, path: &str) -> Result<Vec<u8>, HistoryError> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => CatFile::start(&self.folder, self.is_offline).map_err(HistoryError::Git)?,
        };
        match process.read(hash, path) {
            Ok(content) => {
                self.process = Some(process);
                Ok(content)
            }
            Err(_) => {
                self.is_offline = true;
                Err(HistoryError::UnreadableObject(path.to_owned()))
            }
        }
    }

    /// Fails if `content`, which `read` gave for a file of `commit`, should have been decoded by a
    /// smudge filter and was not. Git silently gives the stored form when a filter fails or is not
    /// configured. That form is often the right one, so call this only for unrecognisable content.
    pub fn check_decoded(
        &mut self,
        commit: &str,
        hash: &str,
        path: &str,
        content: &[u8],
    ) -> Result<(), HistoryError> {
        let check = || {
            let Some(filter) = filter_of(&self.folder, commit, path)? else { return Ok(()) };
            let stored = run(&self.folder, &["cat-file", "blob", hash], "");
            let stored = stored.map_err(HistoryError::Git)?;
            if stored.trim_ascii().is_empty() || is_decoded(&stored, content) {
                return Ok(());
            }
            Err(HistoryError::UndecodedObject { path: path.to_owned(), filter })
        };
        self.decoded.entry(hash.to_owned()).or_insert_with(check).clone()
    }
}

/// The filter that `.gitattributes` names for `path` now, or else named in `commit`.
fn filter_of(top: &Path, commit: &str, path: &str) -> Result<Option<String>, HistoryError> {
    let name_in = |output: String| {
        let value = output.split('\0').nth(2)?;
        is_filter_name(value).then(|| value.to_owned())
    };
    let now = text(top, &["check-attr", "-z", "filter", "--", path]).map_err(HistoryError::Git)?;
    if let Some(name) = name_in(now) {
        return Ok(Some(name));
    }
    // Git before 2.40 has no `--source`, and knows only the present attributes.
    let then = text(top, &["check-attr", "-z", "--source", commit, "filter", "--", path]);
    Ok(then.ok().and_then(name_in))
}

/// Whether a filter turned `stored` into some other text. Git converts line endings by itself.
fn is_decoded(stored: &[u8], content: &[u8]) -> bool {
    let Ok(content) = str::from_utf8(content) else { return false };
    !content.is_empty() && !content.lines().eq(String::from_utf8_lossy(stored).lines())
}

impl CatFile {
    fn start(folder: &Path, is_offline: bool) -> Result<Self, String> {
        let mut git = command(folder, &["cat-file", "--batch", "--filters"])?;
        git.stderr(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
        if is_offline {
            git.env("GIT_NO_LAZY_FETCH", "1");
        }
        let mut child = git.spawn().map_err(cannot_start)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or("cannot talk to `git cat-file`")?;
        let sentinel = format!("end.{}", fastrand::u128(..));
        Ok(Self { child, requests, replies: BufReader::new(replies), sentinel })
    }

    fn read(&mut self, hash: &str, path: &str) -> io::Result<Vec<u8>> {
        let path = path.replace('\n', " ");
        self.requests.write_all(format!("{hash} {path}\n{}\n", self.sentinel).as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        // `HASH TYPE SIZE`, as opposed to `HASH missing`.
        if header.split(' ').count() != 3 {
            return Err(io::ErrorKind::NotFound.into());
        }
        let ending = format!("\n{} missing\n", self.sentinel);
        let mut content = Vec::new();
        while !content.ends_with(ending.as_bytes()) {
            let chunk = self.replies.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            content.extend_from_slice(chunk);
            self.replies.consume(length);
        }
        content.truncate(content.len() - ending.len());
        Ok(content)
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
