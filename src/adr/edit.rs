//! Edits one field of a record's text, keeping the form that the field already has.

use serde_json::Value;

use super::fields::{Field, Place, front_matter};
use super::markup::{lines, width};
use super::record::Record;
use super::vocabulary::{self, Dialect, Role};
use super::{Status, status};
use crate::text::date::today;
use crate::text::schema::Schema;
use crate::text::{Span, diff, yaml};

/// What ends a line without ending its paragraph, in Markdown and in AsciiDoc.
const HARD_BREAKS: [&str; 2] = ["  ", " +"];

impl Record {
    /// The record with `span` of its text replaced. If that changes the words of an underlined
    /// heading outside Markdown, the underline is made as long as the new words.
    pub(super) fn spliced(&self, span: Span, new: &str) -> Self {
        let document = &self.document;
        let mut edits = vec![(span.clone(), new.to_owned())];
        let holds =
            |text: &Span| text.start <= span.start && span.end <= text.end && !span.is_empty();
        if let Some(heading) = document.headings.iter().find(|heading| holds(&heading.text))
            && !self.dialect().markup.is_markdown()
        {
            let line = document.lines_around(&heading.text);
            let words =
                [&document.text[line.start..span.start], new, &document.text[span.end..line.end]];
            for (start, rule) in lines(&document.text, heading.whole.clone()) {
                if let Some(mark) = rule.get(..1).filter(|_| start != line.start) {
                    edits.push((
                        start..start + rule.len(),
                        mark.repeat(width(&words.concat()).max(3)),
                    ));
                }
            }
        }
        self.with_text(&diff::spliced(&document.text, edits))
    }

    /// A field's value with its spacing and comments, for an edit that keeps part of the value.
    fn written<'a>(&'a self, field: &'a Field) -> &'a str {
        match field.place {
            Place::FrontMatter => &field.value,
            _ => &self.document.text[field.span.clone()],
        }
    }

    pub(super) fn with_value(&self, field: &Field, value: &str) -> Self {
        let text = &self.document.text;
        let mut span = field.span.clone();
        let old = &text[span.clone()];
        let before = &text[..span.start];
        let mut new = match field.place {
            Place::FrontMatter => yaml_scalar(value, old),
            Place::Row | Place::Column => value.replace("\\|", "|").replace('|', "\\|"),
            Place::Section if old.is_empty() => format!("\n\n{value}"),
            _ => value.to_owned(),
        };
        let line_so_far = &before[self.document.lines_around(&span).start..];
        if field.place == Place::FrontMatter && line_so_far.trim().is_empty() {
            // Move a value that has lines of its own up to the line of its key.
            span.start = before.trim_end().len();
            new.insert(0, ' ');
        } else if old.is_empty() && field.place != Place::Section && !before.ends_with(' ') {
            new.insert(0, ' ');
        }
        let after = &text[span.end..];
        let padding = after.len() - after.trim_start_matches(' ').len();
        if matches!(field.place, Place::Row | Place::Column) && after[padding..].starts_with('|') {
            // Keep the table's `|` in its column if the value fits.
            let width = old.chars().count() + padding;
            new.push_str(
                &" ".repeat(width.saturating_sub(new.chars().count()).max(padding.min(1))),
            );
            span.end += padding;
        } else if value.is_empty() && old.len() > padding {
            span.start = text[..span.start].trim_end_matches(' ').len();
            new = new.trim().to_owned();
        } else if old.is_empty() && after.starts_with(['#', '<']) {
            new.push(' ');
        }
        self.spliced(span, &new)
    }

    /// Sets the status, both in the front matter or attributes and in the body if the record has
    /// both. Unless `is_whole`, the text after the old status word stays, as it may be a date or a
    /// reason.
    pub(super) fn with_status(mut self, status: &str, is_whole: bool) -> Self {
        if !self.fields.iter().any(|field| field.role == Role::Status) {
            return self.with_new_status(status);
        }
        for is_shown in [true, false] {
            let is_it =
                |field: &&Field| field.role == Role::Status && field.place.is_shown() == is_shown;
            let Some(field) = self.fields.iter().find(is_it) else { continue };
            let added = if is_whole { None } else { self.with_stage(field, status) };
            self = match added {
                Some(added) => added,
                None => self.with_value(field, &self.reworded(field, status, is_whole)),
            };
        }
        self
    }

    /// Adds today's stage to a list or a table of dated stages, whose earlier lines stay true.
    fn with_stage(&self, field: &Field, status: &str) -> Option<Self> {
        let document = &self.document;
        let line = document.lines_around(&field.span);
        let text = &document.text[line.clone()];
        let day = regex!("[0-9]{4}-[0-9]{2}-[0-9]{2}").find(text)?;
        let status = with_case_of(self.dialect(), &field.value, status);
        let (stage, end) = match field.place {
            Place::Section => {
                let marker = regex!(r"^\s*[-*+] +").find(text)?.as_str();
                let mut below = lines(&document.text, line.start..document.text.len());
                let mut end = line.end;
                while let Some((start, item)) = below.next()
                    && item.starts_with([' ', '-', '*', '+'])
                {
                    end = start + item.len();
                }
                match day.start() == marker.len() {
                    true => (format!("{marker}{}: {status}", today()), end),
                    false => (format!("{marker}{status} ({})", today()), end),
                }
            }
            Place::Column if self.dialect().markup.is_markdown() => {
                let table = document.tables.iter().find(|one| one.whole.contains(&line.start))?;
                let header = table.rows.first().filter(|_| table.rows.len() > 2)?;
                let cells = header.iter().map(|cell| {
                    match self.dialect().role(&document.prose[cell.clone()]) {
                        Role::Status => status.replace('|', "\\|"),
                        Role::Date => today(),
                        _ => String::new(),
                    }
                });
                let row = format!("| {} |", cells.collect::<Vec<_>>().join(" | "));
                (row, document.lines_around(table.rows.last()?.first()?).end)
            }
            _ => return None,
        };
        Some(self.spliced(end..end, &format!("\n{stage}")))
    }

    fn with_new_status(&self, status: &str) -> Self {
        if let Some(front) = &self.document.front {
            let line = format!("status: {}\n", yaml_scalar(status, ""));
            let added = self.spliced(front.span.end..front.span.end, &line);
            // A key cannot be added to front matter that is a string or a list.
            if front_matter(&added.document).is_ok() || front_matter(&self.document).is_err() {
                return added;
            }
        }
        let status = with_case_of(self.dialect(), "Status", status);
        let date = self.fields.iter().find(|field| field.role == Role::Date);
        date.and_then(|date| self.with_sibling(date, "Status", &status)).unwrap_or_else(|| {
            let heading = self.document.section_heading("Status");
            self.with_paragraph(self.document.head().end, &format!("{heading}\n\n{status}"))
        })
    }

    /// Adds `link` to the first field with this role, if there is one.
    pub(super) fn with_link_in(&self, role: Role, link: &str) -> Option<Self> {
        let field = self.fields.iter().find(|field| field.role == role)?;
        let text = &self.document.text;
        let start = field.span.start;
        let old = &text[field.span.clone()];
        let in_front = field.place == Place::FrontMatter;
        let quoted = Value::from(link).to_string();
        Some(if in_front && old.starts_with("- ") {
            let indent = &text[self.document.lines_around(&field.span).start..start];
            self.spliced(start..start, &format!("- {quoted}\n{indent}"))
        } else if in_front && old.starts_with('[') && old.ends_with(']') {
            let comma = if vocabulary::is_nothing(old) { "" } else { ", " };
            self.spliced(start + 1..start + 1, &format!("{quoted}{comma}"))
        } else if vocabulary::is_nothing(&field.value) {
            self.with_value(field, link)
        } else {
            self.with_value(field, &format!("{link}, {}", self.written(field)))
        })
    }

    /// Adds a statement such as "Supersedes X" beside the status.
    pub(super) fn with_statement(&self, label: &str, link: &str) -> Self {
        let in_body = |field: &&Field| field.role == Role::Status && field.place.is_shown();
        let status = self.fields.iter().find(in_body);
        status.and_then(|status| self.with_sibling(status, label, link)).unwrap_or_else(|| {
            let mut sections = self.document.sections().iter().map(|h| self.document.under(h));
            let section =
                status.and_then(|status| sections.find(|s| s.contains(&status.span.start)));
            self.with_paragraph(
                section.unwrap_or(self.document.head()).end,
                &format!("{label} {link}"),
            )
        })
    }

    /// Adds a line or a table row under `model`, in the same format.
    fn with_sibling(&self, model: &Field, label: &str, value: &str) -> Option<Self> {
        let text = &self.document.text;
        let prose = &self.document.prose;
        let line =
            self.document.lines_around(&(model.label.start..model.span.end.max(model.label.end)));
        let is_row = model.place == Place::Row && self.dialect().markup.is_markdown();
        let is_heading = self.document.headings.iter().any(|one| one.whole.contains(&line.start));
        if model.place != Place::Line && !is_row || is_heading {
            return None;
        }
        let opening = &prose[line.start..model.label.start];
        if opening.contains(char::is_alphabetic) {
            return None;
        }
        let between = &prose[model.label.end..model.span.start];
        let sibling = match model.place {
            Place::Row => format!("| {label} | {} |", value.replace('|', "\\|")),
            _ if !between.contains([':', '：']) => return None,
            _ => {
                let hard_break =
                    HARD_BREAKS.into_iter().find(|mark| text[line.clone()].ends_with(mark));
                let hard_break = hard_break.unwrap_or_default();
                format!("{opening}{label}{} {value}{hard_break}", between.trim_end())
            }
        };
        // Lines that are not list items need a blank line between them, or Markdown joins them.
        let is_set_apart = model.place == Place::Row
            || HARD_BREAKS.iter().any(|mark| sibling.ends_with(mark))
            || opening.ends_with(':')
            || regex!(r"^\s*[-*+] ").is_match(opening);
        let gap = if is_set_apart { "\n" } else { "\n\n" };
        Some(self.spliced(line.end..line.end, &format!("{gap}{sibling}")))
    }

    /// Adds a paragraph after the last text before `end`.
    fn with_paragraph(&self, end: usize, paragraph: &str) -> Self {
        let text = &self.document.text;
        // An anchor above the next heading belongs to that heading.
        let anchors = regex!(r"(?:\n(?:\[\[.*\]\]|\[#.*\]|\[discrete\]|\.\. _.*:)\s*)*\z");
        let end = anchors.find(&text[..end]).map_or(end, |anchors| anchors.start());
        let last = text[..end].trim_end().len();
        if last == 0 {
            return self.spliced(0..0, &format!("{paragraph}\n\n"));
        }
        let at = self.document.lines_around(&(last..last)).end;
        let is_crowded = text[at..].lines().nth(1).is_some_and(|next| !next.trim().is_empty());
        let gap = if is_crowded { "\n" } else { "" };
        self.spliced(at..at, &format!("\n\n{paragraph}{gap}"))
    }

    fn reworded(&self, field: &Field, status: &str, is_whole: bool) -> String {
        let (old, dialect) = (self.written(field), self.dialect());
        if let Some(badge) = status::badge(old) {
            let colour = match dialect.status(status) {
                Status::Accepted => "green",
                Status::Proposed => "orange",
                Status::Rejected => "red",
                _ => "grey",
            };
            let words = status.split(" by ").next().unwrap_or(status);
            let words = with_case_of(dialect, &old[badge.word.clone()], &vocabulary::key(words));
            let between = &old[badge.word.end..badge.colour.start];
            return format!(
                "{}{words}{between}{colour}{}",
                &old[..badge.word.start],
                &old[badge.colour.end..]
            );
        }
        let is_yaml_collection = field.place == Place::FrontMatter && old.starts_with(['{', '[']);
        let is_stale = is_whole
            || is_yaml_collection
            || matches!(dialect.status(old), Status::Superseded | Status::Other)
            || dialect.leading_word(old).is_none_or(|word| word.status != dialect.status(old));
        let status = match field.place {
            Place::Section | Place::Row | Place::Column | Place::Line if old.is_empty() => {
                with_case_of(dialect, "Status", status)
            }
            _ => with_case_of(dialect, old, status),
        };
        match dialect.leading_word(old).map(|word| word.span) {
            // Those who accepted a record are not those who ended it.
            Some(word) if !is_stale && old[word.end..].starts_with(" by ") => {
                format!("{status} (was: {old})")
            }
            Some(word) if !is_stale && !old.contains("~~") => {
                // Drop an emoji with the old status word, and keep emphasis, brackets and a date.
                let kept = regex!(r":[a-z_]+: *|[^\x00-\x7F年月日]+ *")
                    .replace_all(&old[..word.start], "");
                // An ending that is joined to the word goes with it.
                let rest = old[word.end..].trim_start_matches(char::is_alphabetic);
                // In reStructuredText, a link inside emphasis is not shown as one.
                match status.split_once(' ').filter(|_| status.contains('`')) {
                    Some((word, link)) => {
                        let (closing, rest) =
                            rest.split_at(rest.len() - rest.trim_start_matches('*').len());
                        format!("{kept}{word}{closing} {link}{rest}")
                    }
                    None => format!("{kept}{status}{rest}"),
                }
            }
            _ => status,
        }
    }
}

/// `text` with its first word in the case of `model`'s.
fn with_case_of(dialect: &Dialect, model: &str, text: &str) -> String {
    let letters = regex!(r"[\p{Lu}\p{Ll}]+");
    let (Some(model), Some(word)) = (letters.find(model), letters.find(text)) else {
        return text.to_owned();
    };
    let is_shouted = |word: &str| !word.contains(char::is_lowercase);
    let mut rest = word.as_str().chars();
    let cased: String = match rest.next() {
        _ if is_shouted(word.as_str()) => return text.to_owned(),
        _ if is_shouted(model.as_str()) && dialect.leading_word(model.as_str()).is_some() => {
            word.as_str().to_uppercase()
        }
        Some(first) if model.as_str().starts_with(char::is_uppercase) => {
            first.to_uppercase().chain(rest).collect()
        }
        _ => word.as_str().to_lowercase(),
    };
    format!("{}{cased}{}", &text[..word.start()], &text[word.end()..])
}

/// `value` in the quotes that `old` has, or in those that it needs.
fn yaml_scalar(value: &str, old: &str) -> String {
    let reads_back = || {
        let read = yaml::to_json(&format!("a: {value}"), Schema::ANY);
        read.is_ok_and(|read| {
            read["a"] == value || read["a"].is_number() && old.parse::<u64>().is_ok()
        })
    };
    match old.chars().next() {
        _ if value.is_empty() => String::new(),
        Some('\'') => format!("'{}'", value.replace('\'', "''")),
        first if first != Some('"') && reads_back() => value.to_owned(),
        _ => Value::from(value).to_string(),
    }
}
