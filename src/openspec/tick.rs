//! Ticks a task's checkbox, and changes no other character of its file.

use super::parse::{MarkdownFile, TaskFile};

/// `text` with the task on `line`, counted from 1, ticked. `None` if no task is on that line.
/// A `\r` counts as a line end of its own, so `text` must have `\n` in place of `\r\n`.
pub fn ticked(text: &str, line: usize) -> Option<String> {
    let mut lines: Vec<&str> = text.split_inclusive(['\n', '\r']).collect();
    let task = lines.get_mut(line.checked_sub(1)?)?;
    if TaskFile::parse(MarkdownFile::new("", task)).tasks.is_empty() {
        return None;
    }
    let (marker, inside) = task.split_once('[')?;
    let (_, rest) = inside.split_once(']')?;
    let done = format!("{marker}[x]{rest}");
    *task = &done;
    Some(lines.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_box_of_the_task_changes() {
        for (text, line, expected) in [
            ("- [ ] a\n  * [] b [ ]\n", 2, "- [ ] a\n  * [x] b [ ]\n"),
            ("1. [~] é", 1, "1. [x] é"),
            ("- [ ] a\r- [ ] b\r", 2, "- [ ] a\r- [x] b\r"),
        ] {
            assert_eq!(ticked(text, line).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_line_without_a_task_is_refused() {
        for line in [0, 1, 2, 4, usize::MAX] {
            assert_eq!(ticked("# [ ] Work\n- [a](link)\n- [ ] a\n", line), None, "{line}");
        }
    }
}
