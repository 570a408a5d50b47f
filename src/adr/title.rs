//! A record's heading, split into its number and its title.

use super::links;
use super::name::Name;
use crate::text::format::single_spaced;

#[derive(Debug, PartialEq)]
pub struct Title {
    /// What comes before the title, such as `ADR-007: `.
    pub lead: String,
    pub number: Option<u64>,
    /// False where the number could be the title's first word, as in `3 Tier Design`.
    pub is_marked: bool,
    pub text: String,
}

impl Title {
    pub fn parse(heading: &str, name: &Name) -> Self {
        let heading = links::as_text(&heading.replace("**", ""));
        let heading = &single_spaced(&heading);
        let (end, number, is_marked) = lead(heading, name).unwrap_or((0, None, false));
        let (lead, text) = heading.split_at(end);
        Self { lead: lead.to_owned(), number, is_marked, text: text.to_owned() }
    }
}

/// The length of the text before the title, the number in it, and whether that is clearly a
/// record's number.
fn lead(heading: &str, name: &Name) -> Option<(usize, Option<u64>, bool)> {
    let numbered = regex!(
        r"(?x)^ \[? (?<tag> (?:[A-Z]+-)* (?i:adr|decision(?:\x20record)?) (?:-[A-Za-z]+)* [-\x20\#:_]*
            | [A-Z]+- )?
        (?<id> [0-9]{4}-[0-9]{2}-[0-9]{2} | [0-9]+ (?:[a-z]|\.[0-9]+)? )
        (?<after> \]?\s*[-–—:：|]\s* | [.)\]]\s+ | \s+ | \]?$ )"
    );
    let Some(parts) = numbered.captures(heading) else {
        return Some((regex!(r"^ADR\s*(?:[:：–—]|- )\s*").find(heading)?.end(), None, false));
    };
    let end = parts.get(0)?.end();
    let id = &parts["id"];
    let after = &parts["after"];
    let tag = parts.name("tag").map_or("", |tag| tag.as_str()).to_lowercase();
    // `UTF-8 everywhere` has no number, where `ARCH-8` in `ARCH-008.md` has.
    if !regex!("^$|adr|decision").is_match(&tag) && tag != name.prefix.to_lowercase() {
        return None;
    }
    let number = if name.date.is_none() { id.parse().ok() } else { None };
    let is_own = id == name.id
        || name.date.as_deref() == Some(id)
        || number.is_some() && number == name.number;
    let is_marked =
        is_own || !tag.is_empty() || id.starts_with('0') || after.starts_with(['.', ':']);
    let could_be_a_number = name.number.is_some()
        && !name.slug.starts_with(id)
        && after != "-"
        && !heading[end..].starts_with(char::is_lowercase);
    let is_lead = is_own || !tag.is_empty() || number.is_some() && (is_marked || could_be_a_number);
    is_lead.then_some((end, number, is_marked))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_is_taken_off_only_where_it_is_one() {
        for (heading, number, text) in [
            ("7. Queues", Some(7), "Queues"),
            ("23\u{a0}Two\u{a0}queues", Some(23), "Two queues"),
            ("ADR-007: Queues", Some(7), "Queues"),
            ("[ADR 7] Queues", Some(7), "Queues"),
            ("0007 — Queues", Some(7), "Queues"),
            ("009-queues", Some(9), "queues"),
            ("ACME-ADR-Ops-0007: Queues", Some(7), "Queues"),
            ("**ADR : Queues**", None, "Queues"),
            ("ADR link checks", None, "ADR link checks"),
            ("12-factor apps", None, "12-factor apps"),
            ("3 tier design", None, "3 tier design"),
            ("UTF-8 everywhere", None, "UTF-8 everywhere"),
            ("2.0 API", None, "2.0 API"),
        ] {
            let title = Title::parse(heading, &Name::parse("0007-queues"));
            assert_eq!((title.number, &*title.text), (number, text), "{heading}");
        }
    }
}
