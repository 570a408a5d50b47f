//! Reads objects from one long-lived `git cat-file`, in the form that a checkout would give them.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use super::HistoryError;
use crate::workspace::git::{cannot_start, command};

pub struct ObjectReader {
    folder: PathBuf,
    process: Option<CatFile>,
    /// Set after the first failure, so that a partial clone does not wait for an unreachable
    /// remote once for each object.
    is_offline: bool,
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
        Self { folder: folder.to_owned(), process: None, is_offline: false }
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
