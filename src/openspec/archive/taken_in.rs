//! Whether one edit of a text holds another, word by word.

use similar::{Algorithm, DiffOp, capture_diff_slices};

/// Whether `ours` has every change that turned `base` into `theirs`. It may have more of its own,
/// also within the same sentence, and may be wrapped differently.
pub fn has_taken_in(base: &str, theirs: &str, ours: &str) -> bool {
    let [base, theirs, ours] = [base, theirs, ours].map(words);
    let kept_from_theirs = matches(&theirs, &ours);
    let kept_from_base = matches(&base, &ours);
    let mut is_shared = vec![false; ours.len()];
    kept_from_theirs.iter().flatten().for_each(|&at| is_shared[at] = true);
    diff(&base, &theirs).iter().all(|change| match change {
        DiffOp::Equal { .. } => true,
        DiffOp::Insert { .. } | DiffOp::Replace { .. } => {
            // In one piece too, or common words scattered through other text would pass for it.
            let places: Option<Vec<usize>> =
                kept_from_theirs[change.new_range()].iter().copied().collect();
            places.is_some_and(|places| {
                places.windows(2).filter(|pair| pair[1] != pair[0] + 1).count() * 4 <= places.len()
            })
        }
        DiffOp::Delete { old_len, .. } => {
            let brought_back =
                kept_from_base[change.old_range()].iter().flatten().filter(|&&at| !is_shared[at]);
            brought_back.count() * 2 <= *old_len
        }
    })
}

pub fn same_words(a: &str, b: &str) -> bool {
    words(a) == words(b)
}

/// Runs of ASCII letters and digits, and each other character that is not a space.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let run = rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len());
        let (word, after) = rest.split_at(run.max(first.len_utf8()));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

fn diff(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    capture_diff_slices(Algorithm::Myers, old, new)
}

/// For each word of `old`, its place in `new` if it is still there.
fn matches(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let mut places = vec![None; old.len()];
    for same in diff(old, new).iter().filter(|op| matches!(op, DiffOp::Equal { .. })) {
        same.old_range().zip(same.new_range()).for_each(|(from, to)| places[from] = Some(to));
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_taken_in_only_where_all_of_it_stands() {
        let base = "It SHALL light in 5 s. It SHALL beep twice. WHEN pressed THEN on.";
        for (from, to, ours, expected) in [
            (
                "light",
                "not light",
                "It SHALL not light in 1 s. It SHALL beep twice. WHEN pressed THEN on.",
                true,
            ),
            (
                "light",
                "not light",
                "It SHALL light in 5 s. It SHALL beep twice. WHEN not pressed THEN on.",
                false,
            ),
            (
                "5",
                "3",
                "It SHALL light in 5 s. It SHALL beep twice. WHEN pressed 3 times THEN on.",
                false,
            ),
            ("5", "3", "It SHALL light\nin 3 s. It SHALL beep twice. WHEN held THEN on.", true),
            ("5", "3", "It SHALL light in 2 s. It SHALL beep twice. WHEN pressed THEN on.", false),
            (
                " It SHALL beep twice.",
                "",
                "It SHALL light in 5 s. WHEN pressed THEN on. It SHALL dim.",
                true,
            ),
            (
                " It SHALL beep twice.",
                "",
                "It SHALL light in 1 s. It SHALL beep twice. WHEN pressed THEN on.",
                false,
            ),
            (
                " twice",
                "",
                "It SHALL light in 1 s. It SHALL beep twice. WHEN pressed THEN on.",
                false,
            ),
        ] {
            assert_eq!(
                has_taken_in(base, &base.replace(from, to), ours),
                expected,
                "{from} to {to}: {ours}"
            );
        }
    }
}
