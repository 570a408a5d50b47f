//! The markers that git leaves in a file when a merge conflicts.

use super::Fences;

/// Git's default. The `conflict-marker-size` attribute makes markers longer.
const MARKER_SIZE: usize = 7;
/// How many lines above a code fence are searched for words that introduce an example.
const INTRODUCTION_LINES: usize = 10;

/// A whole conflict, or one marker that was left behind.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    /// The line of its first marker, counted from 1.
    pub line: usize,
    /// Its lines from the first marker to the last, which identify it wherever it moves.
    pub text: String,
}

/// How conflicts are marked.
pub struct Markers {
    pub size: usize,
    /// The label of each side.
    pub ours: String,
    pub theirs: String,
}

impl Default for Markers {
    fn default() -> Self {
        Self { size: MARKER_SIZE, ours: "ours".into(), theirs: "theirs".into() }
    }
}

impl Markers {
    /// Each side is whole lines.
    pub fn around(&self, ours: &str, theirs: &str) -> String {
        let [start, middle, end] = ["<", "=", ">"].map(|mark| mark.repeat(self.size));
        format!("{start} {}\n{ours}{middle}\n{theirs}{end} {}\n", self.ours, self.theirs)
    }
}

/// A conflicted text, as it would be with every conflict decided for one side.
pub struct Sides {
    pub ours: String,
    pub theirs: String,
    pub markers: Markers,
}

/// None if there is no conflict, or one that cannot be taken apart with certainty.
pub fn sides(text: &str) -> Option<Sides> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (mut ours, mut theirs, mut markers) = (String::new(), String::new(), None);
    let mut next = 0;
    for conflict in find(text) {
        let first = conflict.line - 1;
        let last = first + conflict.text.lines().count() - 1;
        // Someone may have deleted the opening marker and left the others.
        if marker(lines[first]) != Some(Marker::Start) {
            return None;
        }
        let (opening, our_label) = lines[first].trim_end().split_once(' ')?;
        let their_label = lines[last].trim_end().split_once(' ')?.1;
        let is_middle = |at: &usize| lines[*at].trim_end() == "=".repeat(opening.len());
        let [middle] = (first..last).filter(is_middle).collect::<Vec<_>>()[..] else { return None };
        let ancestor = (first..middle).find(|at| marker(lines[*at]) == Some(Marker::Ancestor));
        ours.extend(
            lines[next..first].iter().chain(&lines[first + 1..ancestor.unwrap_or(middle)]).copied(),
        );
        theirs.extend(lines[next..first].iter().chain(&lines[middle + 1..last]).copied());
        markers = Some(Markers {
            size: opening.len(),
            ours: our_label.into(),
            theirs: their_label.into(),
        });
        next = last + 1;
    }
    let rest = lines[next..].concat();
    Some(Sides { ours: ours + &rest, theirs: theirs + &rest, markers: markers? })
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

pub fn find(text: &str) -> Vec<Conflict> {
    let text = text.trim_start_matches('\u{feff}');
    if !["<<<<<<<", ">>>>>>>", "|||||||"].iter().any(|run| text.contains(run)) {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let mut conflicts = Vec::new();
    let mut fences = Fences::default();
    let mut fence_start = 0;
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        let first = next;
        next += 1;
        let Some(kind) = marker(line) else {
            if !fences.is_open() {
                fence_start = first;
            }
            fences.covers(line);
            continue;
        };
        let last = if kind == Marker::End { first } else { end_of_conflict(&lines, first) };
        if fences.is_open() && is_example(&lines, fence_start, first, last) {
            continue;
        }
        conflicts.push(Conflict { line: first + 1, text: lines[first..=last].join("\n") });
        // Both sides may open or close the same fence, so only the first side is followed.
        for line in lines[first..last].iter().skip(1) {
            if is_separator(line) || marker(line).is_some() {
                break;
            }
            fences.covers(line);
        }
        next = last + 1;
    }
    conflicts
}

fn is_separator(line: &str) -> bool {
    let line = line.trim_end();
    line.len() >= MARKER_SIZE && line.bytes().all(|byte| byte == b'=')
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

/// Whether markers in the fence that opens at `fence_start` only show what a conflict looks like.
/// Git puts real ones in fences too, so the words above the fence must speak of conflicts.
fn is_example(lines: &[&str], fence_start: usize, first: usize, last: usize) -> bool {
    let mut fence = Fences::default();
    let closes = |number: &usize| fence.covers(lines[*number]) && !fence.is_open();
    let fence_end = (fence_start..lines.len()).find(closes).unwrap_or(lines.len());
    if !lines[first..last].iter().any(|line| is_separator(line)) {
        return true;
    }
    if fence_end < last {
        return false;
    }
    let introduction = &lines[fence_start.saturating_sub(INTRODUCTION_LINES)..=fence_start];
    let introduction = introduction.join(" ").to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| introduction.contains(word));
    let is_about_conflicts = mentions(&["conflict marker", "merge marker", "markers"])
        || (mentions(&["conflict"]) && mentions(&["merge", "git", "rebase", "resolv"]));
    let fills_fence = first == fence_start + 1 && last + 1 == fence_end;
    is_about_conflicts || (fills_fence && mentions(&["conflict"]))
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
    fn the_sides_are_taken_apart_unless_that_is_in_doubt() {
        let with_base = CONFLICT.replace("=======", "||||||| base\nc\n=======");
        let both = sides(&format!("x\n{CONFLICT}y\n{with_base}z")).unwrap();
        assert_eq!([&*both.ours, &both.theirs], ["x\na\ny\na\nz", "x\nb\ny\nb\nz"]);
        assert_eq!(both.markers.around("a\n", "b\n"), CONFLICT);
        let underlined = CONFLICT.replace("a\n", "Summary\n=======\n");
        let unopened = with_base.replace("<<<<<<< HEAD\n", "");
        for text in ["x\n", "<<<<<<< HEAD\na\n", &underlined, &unopened] {
            assert!(sides(text).is_none(), "{text}");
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
    fn a_fenced_example_is_told_from_a_conflict_in_a_fence() {
        for (text, expected) in [
            (format!("It SHALL print:\n```\n{CONFLICT}```\n"), &[3][..]),
            (format!("It shows conflicts so:\n```\n{CONFLICT}```\n"), &[]),
            (format!("```\n {}```\n", CONFLICT.replace('\n', "\n ")), &[]),
            (format!("A merge conflict:\n```js\nlet a;\n{CONFLICT}```\n"), &[]),
            ("```\n<<<<<<< HEAD\n```\n".into(), &[]),
            (format!("```\n{CONFLICT}```\n{CONFLICT}"), &[2, 8]),
            (format!("It answers 409 Conflict:\n```\nstatus: 409\n{CONFLICT}```\n"), &[4]),
            (format!("```json\n{CONFLICT}```\n"), &[2]),
            ("```\n<<<<<<< HEAD\na\n```\n=======\nb\n```\n>>>>>>> t\n>>>>>>> u".into(), &[2, 9]),
        ] {
            assert_eq!(lines(&text), expected, "{text}");
        }
    }
}
