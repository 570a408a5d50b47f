//! A record's heading, split into its number and its title.

use super::markup::Markup;
use super::name::Name;
use super::vocabulary::words_of;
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
    pub fn parse(heading: &str, name: &Name, markup: &'static dyn Markup) -> Self {
        let heading = markup.as_text(&heading.replace("**", ""));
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
        r"(?x)^ [\[(]? (?<tag> (?:\p{L}+[-‑\x20_]*){0,4}? [-‑\x20\#:_№.]* )
        (?<id> [0-9]{4}-[0-9]{2}-[0-9]{2} | [0-9]+ (?:[a-z]|\.[0-9]+)? )
        (?<after> [\]).]?\s*(?:-{1,3}|::?|[‑–—―：|｜、．_])\s* | [\]).]?\s+[/·•>»→~]\s+ | [.)\]]\s+ | \s+
            | \]?$ )"
    );
    let untagged = || {
        Some((
            regex!(r"^(?:ADR|Architect(?:ure|ural) Decision Record)\s*(?:[:：–—|]|-+ )\s*")
                .find(heading)?
                .end(),
            None,
            false,
        ))
    };
    let Some(parts) = numbered.captures(heading) else { return untagged() };
    let end = parts.get(0)?.end();
    let id = &parts["id"];
    let after = &parts["after"];
    let tag = &parts["tag"];
    let number = if name.date.is_none() { id.parse().ok() } else { None };
    let is_own = id == name.id
        || name.date.as_deref() == Some(id)
        || number.is_some() && number == name.number;
    let is_known_tag = tag.is_empty()
        || tag.eq_ignore_ascii_case(&name.prefix)
        || regex!(r"^(?:[A-Z]+-)*(?i:adr|decision(?: record)?)(?:-[A-Za-z]+)*[^\p{L}]*$")
            .is_match(tag);
    // Other words lead only to the record's own number: `UTF-8 everywhere` has none.
    let is_set_off = id.starts_with('0') || !after.trim().is_empty() || tag == "#";
    let starts_slug =
        || words_of(tag).first().is_some_and(|one| words_of(&name.slug).contains(one));
    if !is_known_tag && (!is_own || !is_set_off || starts_slug()) {
        return untagged();
    }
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
            ("ADR-007 -- Queues", Some(7), "Queues"),
            ("ADR 7 · Queues", Some(7), "Queues"),
            ("ADR_007 / Queues", Some(7), "Queues"),
            ("(ADR-7) :: Queues", Some(7), "Queues"),
            ("ADR-007. - Queues", Some(7), "Queues"),
            ("ADR\u{2011}007\u{2011}Queues", Some(7), "Queues"),
            ("#7 Queues", Some(7), "Queues"),
            ("7、队列", Some(7), "队列"),
            ("决策 7：队列", Some(7), "队列"),
            ("Решение № 7. Очереди", Some(7), "Очереди"),
            ("Architecture Decision Record 0007 Queues", Some(7), "Queues"),
            ("Queues 7: the return", None, "Queues 7: the return"),
            ("Use Java 7 now", None, "Use Java 7 now"),
            ("2/3 Majority", None, "2/3 Majority"),
            ("ADR link checks", None, "ADR link checks"),
            ("12-factor apps", None, "12-factor apps"),
            ("3 tier design", None, "3 tier design"),
            ("UTF-8 everywhere", None, "UTF-8 everywhere"),
            ("2.0 API", None, "2.0 API"),
        ] {
            let title =
                Title::parse(heading, &Name::parse("0007-queues"), crate::adr::markup::MARKDOWN);
            assert_eq!((title.number, &*title.text), (number, text), "{heading}");
        }
    }
}
