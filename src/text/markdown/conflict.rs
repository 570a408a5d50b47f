//! The markers that git leaves in a file when a merge conflicts.

/// Git's default. The `conflict-marker-size` attribute makes markers longer.
const MARKER_SIZE: usize = 7;

/// A whole conflict, or one marker that was left behind.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    /// The line of its first marker, counted from 1.
    pub line: usize,
    /// Its lines from the first marker to the last, which identify it wherever it moves.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Start,
    Ancestor,
    End,
}

/// A line of `=` is never a marker by itself, because it also underlines a heading.
fn marker(line: &str) -> Option<Marker> {
    let (kind, mark) = match line.bytes().next()? {
        b'<' => (Marker::Start, '<'),
        b'|' => (Marker::Ancestor, '|'),
        b'>' => (Marker::End, '>'),
        _ => return None,
    };
    let label = line.trim_start_matches(mark);
    let size = line.len() - label.len();
    let is_marker = match label.trim() {
        // A longer bare run is decoration, and a bare run of `|` is an empty row of a table.
        "" => size == MARKER_SIZE && kind != Marker::Ancestor,
        text => {
            let is_banner_or_row = text.ends_with(['<', '>', '|']);
            size >= MARKER_SIZE && label.starts_with(' ') && !is_banner_or_row
        }
    };
    is_marker.then_some(kind)
}

/// Code fences are searched too, since git writes real conflicts into them. An example of a
/// conflict has to be indented or quoted.
pub fn find(text: &str) -> Vec<Conflict> {
    let text = text.trim_start_matches('\u{feff}');
    if !["<<<<<<<", ">>>>>>>", "|||||||"].iter().any(|run| text.contains(run)) {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let mut conflicts = Vec::new();
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        let first = next;
        next += 1;
        let Some(kind) = marker(line) else { continue };
        let last = if kind == Marker::End { first } else { end_of_conflict(&lines, first) };
        conflicts.push(Conflict { line: first + 1, text: lines[first..=last].join("\n") });
        next = last + 1;
    }
    conflicts
}

/// The line of the marker that closes the conflict, or `first` if there is none.
fn end_of_conflict(lines: &[&str], first: usize) -> usize {
    for (number, line) in lines.iter().enumerate().skip(first + 1) {
        match marker(line) {
            Some(Marker::End) => return number,
            Some(Marker::Start) => break,
            Some(Marker::Ancestor) | None => {}
        }
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFLICT: &str = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n";

    fn lines(text: &str) -> Vec<usize> {
        find(text).iter().map(|conflict| conflict.line).collect()
    }

    #[test]
    fn each_conflict_and_each_leftover_marker_is_found_once() {
        for (text, expected) in [
            (format!("x\n{CONFLICT}{CONFLICT}"), &[2, 7][..]),
            (format!("\u{feff}{}", CONFLICT.replace('\n', "\r\n")), &[1]),
            (CONFLICT.replace("=======", "||||||| base\nc\n======="), &[1]),
            ("<<<<<<<<<<<< ours\na\n============\nb\n>>>>>>>>>>>> theirs".into(), &[1]),
            ("a\n<<<<<<< HEAD\nb".into(), &[2]),
            ("a\n=======\nb\n>>>>>>> 1234abc (Fix it)".into(), &[4]),
            ("a\n||||||| base\nb".into(), &[2]),
            ("a\n>>>>>>>\n".into(), &[2]),
        ] {
            assert_eq!(lines(&text), expected, "{text}");
        }
    }

    #[test]
    fn ordinary_markdown_is_no_conflict() {
        for text in [
            "Summary\n=======\n\n=======\n",
            "|a|b|c|d|e|f|\n|||||||\n||||||| x |\n",
            "Look for `<<<<<<< HEAD`.\n    <<<<<<< HEAD\n> >>>>>>> topic",
            ">>>>>>>>>> NOTE <<<<<<<<<<\n<<<<<<<<<<<<<<<<<<<<",
        ] {
            assert_eq!(lines(text), [0; 0], "{text}");
        }
    }

    #[test]
    fn only_indented_markers_in_a_fence_are_an_example() {
        for (text, expected) in [
            (format!("Like this:\n```\n{CONFLICT}```\n"), &[3][..]),
            (format!("A merge conflict:\n```js\nlet a;\n{CONFLICT}```\n"), &[4]),
            ("```\n<<<<<<< HEAD\n```\n".into(), &[2]),
            (format!("```\n {}```\n", CONFLICT.replace('\n', "\n ")), &[]),
            (format!("```\n{CONFLICT}```\n{CONFLICT}"), &[2, 8]),
            (format!("It answers 409 Conflict:\n```\nstatus: 409\n{CONFLICT}```\n"), &[4]),
            (format!("```json\n{CONFLICT}```\n"), &[2]),
            ("```\n<<<<<<< HEAD\na\n```\n=======\nb\n```\n>>>>>>> t\n>>>>>>> u".into(), &[2, 9]),
        ] {
            assert_eq!(lines(&text), expected, "{text}");
        }
    }
}
