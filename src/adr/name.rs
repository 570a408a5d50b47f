//! Parses a record's file name: a number or a date, between a prefix and a slug.

use super::{date, markup, vocabulary};

#[rustfmt::skip]
const INDEX_NAMES: [&str; 10] =
    ["readme", "index", "toc", "nav", "summary", "indice", "índice", "sommaire", "目次", "目录"];

/// The parts of a record's file name, without its extension.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Name {
    pub stem: String,
    /// The text before the id, such as `adr-`.
    pub prefix: String,
    /// The number or the date as it is written; empty if there is neither.
    pub id: String,
    pub number: Option<u64>,
    pub date: Option<String>,
    /// What stands between the id and the slug.
    pub separator: String,
    pub slug: String,
}

impl Name {
    pub fn parse(stem: &str) -> Self {
        let parts = regex!(
            r"(?x)^ (?<prefix> (?:[A-Za-z[^\x00-\x7F]][A-Za-z0-9[^\x00-\x7F]]*[-_\x20])*?
                | (?i:adr)\.? | [^\x00-\x7F]+ )
            (?<id> (?:19|20)[0-9]{2} (?: [-_.][0-9]{2}[-_.][0-9]{2} | -[0-9]{2,3} )
                | [0-9]+ (?: [a-z] | \.[0-9]{1,2} )? )
            (?: (?<separator>[-_.\x20:–—‑·、：．＿－\u{3000}]+) (?<slug>.*) | (?<joined>[^\x00-\x7F].*) )? $"
        );
        let unmarked = Self { stem: stem.into(), slug: stem.into(), ..Self::default() };
        let Some(parts) = parts.captures(stem) else { return unmarked };
        let part = |name| parts.name(name).map_or("", |part| part.as_str()).to_owned();
        let prefix = part("prefix");
        let id = part("id");
        // Try a date before a number, since several records may share a date.
        let date = date::in_name(&id);
        // Without this, `use-python-3` would be record 3 and `3d-tiles` too.
        let is_tag = regex!("(?i)^([a-z0-9]+[-_ ])?(m?adr|decision)([-_. ]|$)").is_match(&prefix)
            || prefix.is_ascii() && !prefix.contains(char::is_lowercase);
        let ends_in_letter =
            id.ends_with(char::is_alphabetic) || date.is_none() && parts.name("joined").is_some();
        if !id.starts_with('0') && (!is_tag && date.is_none() || ends_in_letter) {
            return unmarked;
        }
        let digits = id.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let number = if date.is_none() && !id.contains('-') { digits.parse().ok() } else { None };
        Self {
            prefix,
            id,
            number,
            date,
            separator: part("separator"),
            slug: part("slug") + &part("joined"),
            ..unmarked
        }
    }

    pub fn has_id(&self) -> bool {
        !self.id.is_empty()
    }

    /// The numbering series that this name belongs to within a folder, as its prefix shows.
    pub fn series(&self) -> String {
        vocabulary::key(&self.prefix)
    }

    /// What follows the number in `0005a` or `0005.1`, which makes it another record than `0005`.
    pub fn variant(&self) -> &str {
        self.id.trim_start_matches(|c: char| c.is_ascii_digit())
    }

    pub fn is_index(&self) -> bool {
        let words = if self.number == Some(0) { &self.slug } else { &self.stem };
        let first = words.split('.').next().unwrap_or_default().to_lowercase();
        INDEX_NAMES.contains(&first.trim_start_matches('_'))
    }
}

/// A file name's stem and ending, if records are written in such files.
pub fn split_ending(file: &str) -> Option<(&str, &str)> {
    markup::of(file).and(file.rsplit_once('.'))
}

/// A file name without its ending, if it has one of a record.
pub fn stem(file: &str) -> &str {
    split_ending(file).map_or(file, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_a_number_or_a_date() {
        for (stem, prefix, number, date, slug) in [
            ("0001-use-x_2.0", "", Some(1), None, "use-x_2.0"),
            ("000-Mixed-Case", "", Some(0), None, "Mixed-Case"),
            ("adr-0012", "adr-", Some(12), None, ""),
            ("adr012-queues", "adr", Some(12), None, "queues"),
            ("ACME-ADR-Billing-0007-tax", "ACME-ADR-Billing-", Some(7), None, "tax"),
            ("0005a-more", "", Some(5), None, "more"),
            ("20200926-hooks", "", None, Some("2020-09-26"), "hooks"),
            ("ADR-2025-05-29-modules", "ADR-", None, Some("2025-05-29"), "modules"),
            ("2024-03-queues", "", None, None, "queues"),
            ("use-python-3", "", None, None, "use-python-3"),
            ("use-the-adr-tool-2", "", None, None, "use-the-adr-tool-2"),
            ("0003 – Очереди", "", Some(3), None, "Очереди"),
            ("决策-003、队列", "决策-", Some(3), None, "队列"),
            ("003キュー", "", Some(3), None, "キュー"),
            ("ADR.3.queues", "ADR.", Some(3), None, "queues"),
            ("3層構造", "", None, None, "3層構造"),
            ("升级-2", "", None, None, "升级-2"),
            ("3d-tiles", "", None, None, "3d-tiles"),
        ] {
            let name = Name::parse(stem);
            let read = (&*name.prefix, name.number, name.date.as_deref(), &*name.slug);
            assert_eq!(read, (prefix, number, date, slug), "{stem}");
        }
    }
}
