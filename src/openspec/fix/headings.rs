//! Gives requirements and scenarios the headings that OpenSpec looks for. No line moves.

use std::ops::Range;

use crate::openspec::parse::{Heading, Keywords, MarkdownFile, trim};
use crate::text::{Span, diff};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Any third-level heading under Requirements counts as a requirement.
    Spec,
    /// Only one that starts with `Requirement:` does.
    Delta,
}

type Edits = Vec<(Span, String)>;

pub fn repair(page: &MarkdownFile, words: Keywords, kind: Kind) -> String {
    let passes: [&dyn Fn(&MarkdownFile) -> Edits; 4] = [
        &|page| unmarked(page, words),
        &|page| levels(page, words, kind),
        &|page| requirements(page, words).flat_map(|lines| scenarios(page, lines, words)).collect(),
        &|page| strays(page, words),
    ];
    passes.iter().fold(page.source.text.clone(), |text, pass| {
        diff::spliced(&text, pass(&MarkdownFile::verbatim(&text)))
    })
}

pub fn bold(title: &str) -> String {
    if title.contains("**") { title.to_owned() } else { format!("**{title}**") }
}

/// Whether a section's title says that the requirements in it do not hold, or not yet.
pub fn is_about_other_requirements(title: &str) -> bool {
    regex!(
        r"(?ix) (?: ^[\W0-9]* | \( ) (?: removed? | renamed? | deleted | dropped | deprecated | obsolete | superseded | future
        | planned | deferred | proposed | pending | rejected | previous | out\ of\ scope | non-goals? | examples? | template ) \b
        | \bnot\ yet\b | \bno\ longer\b | \(history\)$"
    )
    .is_match(title)
}

/// Whether a section's title says no more than that it holds requirements.
pub fn is_plain_group(title: &str) -> bool {
    regex!(
        r"(?ix) ^[\W0-9]* (?: capability\b.* | (?:added|modified)\b.* | (?: (?: (?:non-?)?functional | technical | core | general | system
        | security | performance | additional | other | new | ui | api | data ) \ )* requirements? \W* ) $"
    )
    .is_match(title)
}

/// Each third-level heading that is labelled as a requirement or has a scenario, with its lines.
pub fn requirements<'a>(
    page: &'a MarkdownFile,
    words: Keywords<'a>,
) -> impl Iterator<Item = Range<usize>> + 'a {
    page.headings(page.all()).filter(|heading| heading.level == 3).filter_map(move |heading| {
        let under = page.under(heading.line, 3, page.all().end);
        let has_scenario = page.headings(under.clone()).any(|one| is_scenario(one.title, words));
        let is_one = requirement_name(heading.title, words).is_some()
            || has_scenario && !is_list_of_scenarios(heading.title);
        is_one.then_some(heading.line..under.end)
    })
}

/// The name in a title such as `Requirement: Login`, `Requirement - Login` or `Requirement 3: Login`.
fn requirement_name(title: &str, words: Keywords) -> Option<String> {
    let title = title.replace("**", "");
    let loose = regex!(
        r"(?i)^requirement(?:\s*：\s*|\s+[:–—-]\s+|\s+(?<id>[a-z-]*[0-9][\w.-]*[:：.]?\s+))(?<name>\S.*)"
    );
    if let Some(name) = words.requirement_name(&title) {
        return Some(name.to_owned()).filter(|name| !name.is_empty());
    }
    let parts = loose.captures(&title)?;
    Some(format!("{}{}", parts.name("id").map_or("", |id| id.as_str()), &parts["name"]))
}

fn is_scenario(title: &str, words: Keywords) -> bool {
    words.is_scenario(title) || regex!(r"(?i)^\W*(?:scenario\b|场景|シナリオ)").is_match(title)
}

fn is_list_of_scenarios(title: &str) -> bool {
    regex!(r"(?i)^\W*(?:[0-9.]+ )?(?:\w+ )?scenarios\W*$").is_match(title)
}

/// Lines that are meant as headings: `####Scenario: X`, an indented one, and `**Requirement: X**`.
fn unmarked(page: &MarkdownFile, words: Keywords) -> Edits {
    let commented = page.commented();
    let mut is_set_aside = false;
    let lines = page.unfenced(page.all()).filter(|(line, _)| !commented[*line]);
    let edits = lines.filter_map(|(line, text)| {
        if let Some(heading) = page.headings(line..line + 1).next() {
            if heading.level <= 2 {
                is_set_aside = is_about_other_requirements(heading.title);
            }
            return None;
        }
        let new = match regex!(r"^ {0,3}(#{1,6})\s*(\p{L}.*)").captures(text) {
            Some(parts) => {
                let title = trim(parts.get(2)?.as_str());
                let is_known = requirement_name(title, words).is_some()
                    || is_scenario(title, words)
                    || words.is_section(title);
                is_known.then(|| format!("{} {title}", &parts[1]))?
            }
            None if text.starts_with("**") && trim(text).ends_with("**") && !is_set_aside => {
                words.header(&requirement_name(trim(text), words)?)
            }
            None => return None,
        };
        Some((page.line_span(line), new))
    });
    edits.collect()
}

/// Puts requirements on the third level, and their scenarios on the fourth.
fn levels(page: &MarkdownFile, words: Keywords, kind: Kind) -> Edits {
    let headings: Vec<Heading> = page.headings(page.all()).collect();
    let mut edits = Vec::new();
    // The level at which the requirement that is being read was written.
    let mut open: Option<usize> = None;
    let mut has_group_of_scenarios = false;
    for (index, &Heading { line, level, title }) in headings.iter().enumerate() {
        let mut set = |new: String| edits.push((page.line_span(line), new));
        if is_scenario(title, words) {
            if open.is_some() && (level < 4 || level > 4 && !has_group_of_scenarios) {
                set(format!("#### {title}"));
            }
            continue;
        }
        let is_inside = open.is_some_and(|open| {
            level > open || level == open && level > 2 && is_list_of_scenarios(title)
        });
        let leads_to_scenario = headings
            .get(index + 1)
            .is_some_and(|next| next.level > level && is_scenario(next.title, words));
        let may_be_one = !is_inside
            && !words.is_section(title)
            && level > 1
            && leads_to_scenario
            && !is_list_of_scenarios(title);
        let labelled = requirement_name(title, words);
        // Without a label, only a statement tells a requirement from a group of scenarios.
        let is_stated =
            || level == 3 || words.has_keyword(page.text(page.under(line, 6, page.all().end)));
        if let Some(name) =
            labelled.or_else(|| (may_be_one && is_stated()).then(|| title.to_owned()))
        {
            let is_seen =
                words.header_name(page.line(line)).is_some() || kind == Kind::Spec && level == 3;
            if !is_seen {
                set(words.header(&name));
            }
            (open, has_group_of_scenarios) = (Some(level), false);
        } else if !is_inside {
            open = None;
        } else if level <= 3 {
            set(bold(title));
        } else {
            has_group_of_scenarios |= level == 4;
        }
    }
    edits
}

/// Makes headings of the scenarios that a requirement has only as bullets or as bold text.
fn scenarios(page: &MarkdownFile, lines: Range<usize>, words: Keywords) -> Edits {
    if page.headings(lines.clone()).any(|heading| heading.level == 4) {
        return Vec::new();
    }
    let body = lines.start + 1..lines.end;
    // Steps with no title get the requirement's, as no other name would be the author's.
    let own_header = || {
        let title = trim(page.line(lines.start).trim_start_matches('#'));
        words.scenario_header(&requirement_name(title, words).unwrap_or_else(|| title.to_owned()))
    };
    let label = regex!(
        r"(?i)^\s*(?<bullet>[-*+]\s+|[0-9]+[.)]\s+)?(?<title>[*_]{0,2}(?:scenario(?: [\w.-]+)?|场景)[*_]{0,2}\s*[:：].*)"
    );
    let labels: Vec<_> = page
        .unfenced(body.clone())
        .filter_map(|(line, text)| Some((line, label.captures(text)?)))
        .collect();
    let ends = labels.iter().skip(1).map(|(line, _)| *line).chain([lines.end]);
    let mut edits = Vec::new();
    for ((line, parts), end) in labels.iter().zip(ends) {
        let title = parts["title"].replace("**", "").replace("__", "");
        let title = trim(&title).trim_matches(['*', '_']);
        let steps = line + 1..end;
        // A heading with nothing under it is no scenario, so steps on its own line go below it.
        let first_step = regex!(r"(?i)\b(?:given|when)\b").find(title).map(|step| step.start());
        let new = match first_step.filter(|_| trim(page.text(steps.clone())).is_empty()) {
            Some(at) if trim(&title[..at]).ends_with(':') => {
                format!("{}\n{}", own_header(), &title[at..])
            }
            Some(at) => format!("#### {}\n{}", trim(&title[..at]), &title[at..]),
            None => format!("#### {title}"),
        };
        edits.push((page.line_span(*line), new));
        if parts.name("bullet").is_some() {
            edits.extend(outdented(page, steps));
        }
    }
    if !edits.is_empty() {
        return edits;
    }
    let is_step = |word: &str, text: &str| {
        let start = text.trim_start_matches(|c: char| !c.is_alphabetic()).get(..word.len());
        start.is_some_and(|start| {
            start == word || start.eq_ignore_ascii_case(word) && text.contains("**")
        })
    };
    let all = || page.unfenced(body.clone());
    let first = all().find(|(_, text)| is_step("GIVEN", text) || is_step("WHEN", text));
    let Some((first, _)) =
        first.filter(|_| all().any(|(_, text)| text.contains("THEN") || is_step("THEN", text)))
    else {
        return edits;
    };
    let above = page.unfenced(body.start..first).filter(|(_, text)| !trim(text).is_empty()).last();
    match above {
        Some((line, text)) if is_list_of_scenarios(text) || is_scenario(text, words) => {
            vec![(
                page.line_span(line),
                format!("#### {}", text.trim_matches(|c: char| !c.is_alphanumeric())),
            )]
        }
        Some((line, _)) => {
            let gap = if line + 1 == first { "\n" } else { "" };
            vec![(page.whole_lines(first..first), format!("{gap}{}\n", own_header()))]
        }
        None => edits,
    }
}

/// Takes off the indentation that all of some lines share.
fn outdented(page: &MarkdownFile, lines: Range<usize>) -> Edits {
    let filled = || lines.clone().filter(|line| !trim(page.line(*line)).is_empty());
    let indent =
        |line: usize| page.line(line).len() - page.line(line).trim_start_matches([' ', '\t']).len();
    let shared = filled().map(indent).min().unwrap_or(0);
    let starts = filled().map(|line| page.line_span(line).start);
    starts.map(|start| (start..start + shared, String::new())).collect()
}

/// Makes bold text of each heading that stands among requirements and is plainly none.
fn strays(page: &MarkdownFile, words: Keywords) -> Edits {
    let mut edits = Vec::new();
    let mut bounds: Vec<usize> =
        page.headings(page.all()).filter(|one| one.level <= 2).map(|one| one.line).collect();
    bounds.insert(0, 0);
    bounds.push(page.all().end);
    for section in bounds.windows(2).map(|pair| pair[0]..pair[1]) {
        let is_labelled = |heading: &Heading| requirement_name(heading.title, words).is_some();
        let thirds = || page.headings(section.clone()).filter(|heading| heading.level == 3);
        if !thirds().any(|heading| is_labelled(&heading)) {
            continue;
        }
        for heading in thirds().filter(|heading| !is_labelled(heading)) {
            let under = page.under(heading.line, 3, section.end);
            let may_be_a_requirement = page.headings(under.clone()).next().is_some()
                || words.has_keyword(page.text(heading.line..under.end))
                || regex!(r"^\W*[A-Z]+-?[0-9]").is_match(heading.title);
            if !may_be_a_requirement
                && !words.is_section(heading.title)
                && !heading.title.is_empty()
            {
                edits.push((page.line_span(heading.line), bold(heading.title)));
            }
        }
    }
    edits
}
