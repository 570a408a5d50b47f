//! Colours in a template's text. They are marked with Unicode's noncharacters, as the terminal's own
//! codes are escaped in all that a workflow prints.

use anstyle::{AnsiColor, Style};

const RESET: char = '\u{fdd0}';
const STYLES: [(&str, char, Style); 6] = [
    ("red", '\u{fdd1}', AnsiColor::Red.on_default()),
    ("green", '\u{fdd2}', AnsiColor::Green.on_default()),
    ("yellow", '\u{fdd3}', AnsiColor::Yellow.on_default()),
    ("cyan", '\u{fdd4}', AnsiColor::Cyan.on_default()),
    ("bold", '\u{fdd5}', Style::new().bold()),
    ("dim", '\u{fdd6}', Style::new().dimmed()),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    STYLES.iter().map(|(name, ..)| *name)
}

/// None if there is no such colour.
pub fn marked(text: &str, color: &str) -> Option<String> {
    let (_, mark, _) = STYLES.iter().find(|(name, ..)| *name == color)?;
    Some(format!("{mark}{text}{RESET}"))
}

/// The text without its marks, in runs of one style.
pub fn runs(text: &str) -> Vec<(Style, &str)> {
    let style_of = |mark: char| match STYLES.iter().find(|(_, known, _)| *known == mark) {
        Some((.., style)) => Some(*style),
        None => (mark == RESET).then(Style::new),
    };
    let styles = [Style::new()].into_iter().chain(text.chars().filter_map(style_of));
    styles.zip(text.split(|c| style_of(c).is_some())).collect()
}
