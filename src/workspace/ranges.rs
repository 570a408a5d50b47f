//! Gives findings the ranges of their lines.

use super::View;
use crate::finding::Finding;
use crate::text::{Source, encoding};

impl View {
    /// Gives each finding that has a line and no range the range of that line's text, if its file can
    /// be read.
    pub fn add_ranges(&self, findings: &mut [Finding]) {
        let lacks_range = |one: &Finding| one.line.is_some() && one.details.range.is_none();
        let files = findings.chunk_by_mut(|a, b| a.path == b.path);
        for in_file in files.filter(|in_file| in_file.iter().any(lacks_range)) {
            let Some(source) = in_file[0].path.as_deref().and_then(|path| self.scanned(path))
            else {
                continue;
            };
            for finding in in_file.iter_mut().filter(|finding| lacks_range(finding)) {
                let lines = finding.line.and_then(|line| Some(line.checked_sub(1)?..line));
                finding.details.range = lines.and_then(|lines| source.range_of_lines(lines));
            }
        }
    }

    /// A file is scanned and not read, since finding a range does not entitle a step to replace it.
    fn scanned(&self, path: &str) -> Option<Source> {
        let bytes = self.scan(path).ok()??;
        Some(Source::decoded(path, encoding::decode_strictly(&bytes).ok()?))
    }
}
