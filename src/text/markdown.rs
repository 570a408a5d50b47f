//! Markdown, read line by line.

pub mod conflict;

/// Splits a text into its YAML front matter, if it has any, and the rest.
pub fn front_matter(text: &str) -> (Option<&str>, &str) {
    let mut lines = text.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return (None, text);
    };
    let mut end = opening.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return (Some(&text[opening.len()..end]), &text[end + line.len()..]);
        }
        end += line.len();
    }
    (None, text)
}

/// Follows code fences through a text. An unclosed one runs to the end.
#[derive(Default)]
pub struct Fences {
    open: Option<(char, usize)>,
}

impl Fences {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Takes the next line and says whether it is fenced, the markers included.
    pub fn covers(&mut self, line: &str) -> bool {
        let line = line.trim();
        let run = |mark: char| line.chars().take_while(|&c| c == mark).count();
        if let Some((mark, length)) = self.open {
            if run(mark) >= length && run(mark) == line.len() {
                self.open = None;
            }
            return true;
        }
        self.open = ['`', '~'].into_iter().map(|mark| (mark, run(mark))).find(|(_, n)| *n >= 3);
        self.open.is_some()
    }
}

/// The level and title of a `#` heading.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches('#');
    let level = line.len() - rest.len();
    ((1..=6).contains(&level) && rest.starts_with(char::is_whitespace))
        .then(|| (level, rest.trim()))
}

/// The first heading of a text whose front matter has been split off.
pub fn title(body: &str) -> Option<&str> {
    let mut fences = Fences::default();
    body.lines().filter(|line| !fences.covers(line)).find_map(heading).map(|(_, title)| title)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_outside_front_matter_and_fences() {
        let (front, body) = front_matter("---\n# comment\na: 1\n---\n```\n# code\n```\n# Real\n");
        assert_eq!(front, Some("# comment\na: 1\n"));
        assert_eq!(title(body), Some("Real"));
    }

    #[test]
    fn a_lone_rule_is_not_front_matter() {
        assert_eq!(front_matter("---\ntext\n"), (None, "---\ntext\n"));
    }
}
