//! What a short question asks for: the kinds of file that its words name, and its subject.

use super::words;

#[derive(Debug, Clone, Copy, PartialEq)]
enum FileKind {
    Spec,
    /// A spec's delta in an active change.
    Delta,
    Change,
    ArchivedChange,
    Decision,
    DecisionNotInForce,
    Test,
    Other,
}

/// A kind of file as a question names it.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Wanted {
    Requirements,
    Decisions,
    Changes,
    Tests,
}

/// A longer line is pasted text, whose words say nothing of what is wanted.
const MAX_QUESTION_WORDS: usize = 30;
/// How much a passage counts that is not of a kind that was asked for.
const UNWANTED: f64 = 0.3;
/// Beside a kind, these only frame the question.
const FRAMING: &str = "any all list show find give tell mention mentions mentioned say says said cover covers \
    covered describe describes relate relates related concern concerns regarding deal deals talk talks there";

pub struct Question {
    wanted: Vec<Wanted>,
    /// The words to search for.
    pub subject: String,
    /// The decision that it names by number, as in "ADR-3".
    pub decision: Option<u64>,
}

impl FileKind {
    /// `is_in_force` is none for a file that is no decision record.
    fn of(path: &str, is_in_force: Option<bool>) -> Self {
        match is_in_force {
            Some(true) => Self::Decision,
            Some(false) => Self::DecisionNotInForce,
            None if regex!(r"(?i)(?:^|/)(?:tests?|__tests__|e2e|spec)/|[._-](?:test|spec)s?\.\w+$|(?:^|/)test_[^/]*$|(?-i:Tests?)\.\w+$|\.feature$").is_match(path) && !path.ends_with(".md") => Self::Test,
            None if regex!(r"(?:^|/)openspec/changes/archive/").is_match(path) => Self::ArchivedChange,
            None if regex!(r"(?:^|/)openspec/changes/.*/spec\.md$").is_match(path) => Self::Delta,
            None if regex!(r"(?:^|/)openspec/changes/").is_match(path) => Self::Change,
            None if regex!(r"(?:^|/)openspec/specs/.*/spec\.md$").is_match(path) => Self::Spec,
            None => Self::Other,
        }
    }
}

/// The kind that the word at `index` names. "Change" and "test" are often verbs, so those need more.
fn kind_at(words: &[String], index: usize) -> Option<Wanted> {
    let before = |distance| index.checked_sub(distance).map_or("", |at: usize| &words[at]);
    let points = |word| {
        matches!(
            word,
            "which"
                | "what"
                | "any"
                | "the"
                | "a"
                | "an"
                | "this"
                | "that"
                | "active"
                | "archived"
                | "open"
                | "unit"
        )
    };
    let is_noun = points(before(1));
    let is_plural_noun = is_noun
        || index == 0
        || index + 1 == words.len()
        || matches!(before(1), "there" | "all" | "have" | "list" | "show" | "recent");
    match &*words[index] {
        "requirement" | "requirements" | "spec" | "specs" | "specification" | "specifications"
        | "scenario" | "scenarios" => Some(Wanted::Requirements),
        "decision" | "decisions" | "adr" | "adrs" => Some(Wanted::Decisions),
        "decide" | "decided" if matches!(before(1), "we" | "was" | "been" | "they") => {
            Some(Wanted::Decisions)
        }
        "proposal" | "proposals" | "change" if is_noun => Some(Wanted::Changes),
        "changes" if is_plural_noun => Some(Wanted::Changes),
        "test" if is_noun => Some(Wanted::Tests),
        "tests" | "tested" => Some(Wanted::Tests),
        _ => None,
    }
}

impl Question {
    /// Only the first line can name a kind, and only with its first word that does. In "which tests cover
    /// spec validation", the second is the subject.
    pub fn new(text: &str) -> Self {
        let first_line = text.trim_start().lines().next().unwrap_or_default();
        let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let typed = Vec::from_iter(first_line.split_whitespace().map(bare));
        let mut named = (0..typed.len())
            .filter(|_| typed.len() <= MAX_QUESTION_WORDS)
            .filter_map(|index| Some((index, kind_at(&typed, index)?)));
        let mut chosen = Vec::from_iter(named.next());
        // As in "specs or decisions".
        for (index, kind) in named {
            if chosen.last().is_some_and(|(last, _)| {
                index == last + 2 && matches!(&*typed[last + 1], "and" | "or")
            }) {
                chosen.push((index, kind));
            }
        }
        let is_dropped = |word: String| {
            chosen.iter().any(|(index, _)| typed[*index] == word)
                || !chosen.is_empty() && FRAMING.split(' ').any(|known| known == word)
        };
        let subject =
            Vec::from_iter(text.split_whitespace().filter(|word| !is_dropped(bare(word))))
                .join(" ");
        let subject = if words::of_query(&subject).is_empty() { text.to_owned() } else { subject };
        // Unlike a citation in code, which `trace::tags::decisions_in` reads, a question may say
        // "decision 3".
        let numbered = regex!(r"(?i)\b(?:adr|decision)[ #-]*([0-9]+)\b").captures(first_line);
        let decision = numbered.and_then(|found| found[1].parse().ok());
        Self { wanted: chosen.into_iter().map(|(_, kind)| kind).collect(), subject, decision }
    }

    /// How much a match counts in this file. What is in force comes before what has been.
    pub fn weight(&self, path: &str, is_in_force: Option<bool>) -> f64 {
        use FileKind::*;
        let kind = FileKind::of(path, is_in_force);
        let usual = match kind {
            Spec | Decision => 1.0,
            Other => 0.8,
            Delta | Change | Test => 0.65,
            ArchivedChange | DecisionNotInForce => 0.5,
        };
        let if_wanted = self.wanted.iter().map(|wanted| match (wanted, kind) {
            (Wanted::Requirements, Spec)
            | (Wanted::Decisions, Decision)
            | (Wanted::Tests, Test)
            | (Wanted::Changes, Change) => 1.0,
            (Wanted::Changes, Delta | ArchivedChange) => 0.9,
            (Wanted::Requirements, Delta) | (Wanted::Decisions, DecisionNotInForce) => 0.7,
            // A log of decisions, or a change's design, holds some that have no record.
            (Wanted::Decisions, _)
                if regex!(r"(?i)(?:\b(?:decisions?|adrs?)\b.*|/design)\.md$").is_match(path) =>
            {
                usual
            }
            _ => usual * UNWANTED,
        });
        if_wanted.reduce(f64::max).unwrap_or(usual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_name_a_kind_choose_it_and_are_not_searched_for() {
        for (text, wanted, subject) in [
            (
                "Which requirements mention passwords?",
                &[Wanted::Requirements][..],
                "Which passwords?",
            ),
            (
                "specs or decisions on SQLite",
                &[Wanted::Requirements, Wanted::Decisions],
                "or on SQLite",
            ),
            ("which tests cover spec validation", &[Wanted::Tests], "which spec validation"),
            ("what did we decide about email", &[Wanted::Decisions], "what did we about email"),
            ("how do I change the password?", &[], "how do I change the password?"),
            ("why does it fail?\nall tests failed", &[], "why does it fail? all tests failed"),
            ("which requirements?", &[Wanted::Requirements], "which requirements?"),
        ] {
            let question = Question::new(text);
            assert_eq!((&question.wanted[..], &*question.subject), (wanted, subject));
        }
    }
}
