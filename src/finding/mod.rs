//! The finding type, in which checks report problems. Mistakes in a workflow or the config are
//! findings too.

mod details;
mod fix;
mod known;
mod listing;
mod render;
pub mod rules;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::format::printable;
use crate::text::{Problem, Source, Span};

pub use details::{Details, Related, with_details};
pub use fix::{FileMove, Fix, Safety, TextEdit, share};
pub use known::{Known, Matching, match_up};
pub use listing::listing;
pub use render::render;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Note,
    Warning,
    Error,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub level: Level,
    pub message: String,
    pub path: Option<String>,
    pub line: Option<usize>,
    /// Identifies the finding whatever its line and wording.
    pub key: String,
    /// How to fix it.
    pub hint: Option<String>,
    /// Whether it is a model's, and quotes words that are not in its file.
    pub unverified: bool,
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
    #[serde(skip)]
    pub details: Box<Details>,
}

/// The source line to show with a finding, and the part of it to underline.
#[derive(Debug, Clone, PartialEq)]
pub struct Excerpt {
    pub line: String,
    pub span: Span,
}

impl Excerpt {
    pub fn whole(line: &str) -> Self {
        let end = line.trim_end().len();
        Self { line: line.to_owned(), span: end - line.trim().len()..end }
    }
}

/// What a checking tool returns.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    pub findings: Vec<Finding>,
}

impl Finding {
    pub fn new(level: Level, rule: impl Into<String>, message: impl Into<String>) -> Self {
        let rule = rule.into();
        let message = message.into();
        let key = rule.clone();
        Self {
            rule,
            level,
            message,
            path: None,
            line: None,
            key,
            hint: None,
            unverified: false,
            excerpt: None,
            details: Box::default(),
        }
    }

    pub fn error(rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Level::Error, rule, message)
    }

    /// The finding for an error in a workflow or the config. `area` is the part of the rule's name
    /// before the slash.
    pub fn from_problem(area: &str, source: &Source, problem: Problem) -> Self {
        let Problem { code, span, message, hint } = problem;
        // Show an error at the end of the file on the last line that has text.
        let start = span.start.min(source.text.trim_end().len());
        let line = source.line_around(start);
        let within = start - line.start..span.end.clamp(start, line.end.max(start)) - line.start;
        let range = source.range(start..line.start + within.end);
        let excerpt = Excerpt { line: source.text[line].to_owned(), span: within };
        let finding = Self::error(format!("{area}/{code}"), message).within(Some(range));
        Self {
            hint,
            excerpt: Some(excerpt),
            ..finding.at(&source.path, Some(source.line_of(start)))
        }
    }

    /// Sets the finding's file and line, and adds the file to its key.
    pub fn at(mut self, path: &str, line: Option<usize>) -> Self {
        self.key = format!("{}:{path}", self.key);
        Self { path: Some(path.to_owned()), line, ..self }
    }

    /// The message for display, with control characters escaped and a mark if it is unverified.
    pub fn headline(&self) -> String {
        let mark = if self.unverified { " (unverified: its quote is not in the file)" } else { "" };
        format!("{}{mark}", printable(&self.message))
    }

    /// The finding's location as `path:line`, if it has one.
    pub fn place(&self) -> Option<String> {
        let line = self.line.map_or_else(String::new, |line| format!(":{line}"));
        self.path.as_ref().map(|path| format!("{path}{line}"))
    }

    /// The location as `path:line: `, to put before a message. Empty if the finding has no
    /// location.
    pub fn place_prefix(&self) -> String {
        self.place().map_or_else(String::new, |place| format!("{place}: "))
    }

    /// The finding as plain text, for including it in another error's message.
    pub fn as_text(&self) -> String {
        let place = self.place().map_or_else(String::new, |place| format!("\n  at {place}"));
        let hint = self
            .hint
            .as_ref()
            .map_or_else(String::new, |hint| format!("\n  {}", hint.replace('\n', "\n  ")));
        format!("{}: {}{place}{hint}", self.rule, self.message)
    }

    /// Narrows the key to one subject within the file.
    pub fn about(mut self, subject: &str) -> Self {
        self.key = format!("{}:{subject}", self.key);
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

/// Sorts findings by location and drops duplicates, so that a result does not depend on the order
/// in which steps finished.
pub fn sort(findings: &mut Vec<Finding>) {
    fn order(finding: &Finding) -> impl Ord {
        let column = finding.excerpt.as_ref().map(|excerpt| excerpt.span.start);
        let Finding { path, line, rule, message, key, level, .. } = finding;
        (path, line, column, rule, message, key, level)
    }
    findings.sort_by(|a, b| order(a).cmp(&order(b)));
    // Of two reports of one finding, only one may have details, as after a replay.
    findings.dedup_by(|later, kept| {
        let is_same = order(later) == order(kept)
            && (&later.hint, later.unverified) == (&kept.hint, kept.unverified);
        if is_same && kept.details.range.is_none() {
            std::mem::swap(&mut kept.details, &mut later.details);
        }
        is_same
    });
}
