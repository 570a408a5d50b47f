//! Line diffs, in the unified format or as replacements.

use std::hash::Hash;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, TextDiff, capture_diff_slices, capture_diff_slices_deadline};

use super::Span;

/// After this long the diff is approximated: it is still correct, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A unified diff, empty when the texts are equal. `header` names the old and the new file.
pub fn unified(old: &str, new: &str, header: Option<(&str, &str)>) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new);
    let mut unified = diff.unified_diff();
    if let Some((old_name, new_name)) = header {
        unified.header(old_name, new_name);
    }
    unified.to_string()
}

/// How many items two lists have in common, in order.
pub fn items_in_common<T: Ord + Hash>(a: &[T], b: &[T]) -> usize {
    let changes = capture_diff_slices(Algorithm::Myers, a, b);
    let kept = changes.iter().filter(|change| matches!(change, DiffOp::Equal { .. }));
    kept.map(|change| change.old_range().len()).sum()
}

/// The parts of `old` that differ in `new`, each with what takes its place. Lines are compared first,
/// and what two changed runs of lines start and end with is then left out.
pub fn replacements<'a>(old: &str, new: &'a str) -> Vec<(Span, &'a str)> {
    let [old_lines, new_lines] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let (mut old_at, mut new_at) = (0, 0);
    let mut found = Vec::new();
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    for change in capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline) {
        let before = &old[old_at..][..length(&old_lines[change.old_range()])];
        let after = &new[new_at..][..length(&new_lines[change.new_range()])];
        if before != after {
            let start = shared_length(before.chars(), after.chars());
            let end = shared_length(before[start..].chars().rev(), after[start..].chars().rev());
            found.push((
                old_at + start..old_at + before.len() - end,
                &after[start..after.len() - end],
            ));
        }
        old_at += before.len();
        new_at += after.len();
    }
    found
}

fn shared_length(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum()
}

/// `text` with each span replaced. The spans must not overlap.
pub fn spliced<S: AsRef<str>>(text: &str, mut replacements: Vec<(Span, S)>) -> String {
    replacements.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut result, mut at) = (String::new(), 0);
    for (span, new) in &replacements {
        result += &text[at..span.start];
        result += new.as_ref();
        at = span.end;
    }
    result + &text[at..]
}
