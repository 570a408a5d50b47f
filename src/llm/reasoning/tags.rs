//! Reasoning between tags such as `<think>` and `</think>`. An answer may also talk about those
//! tags, so each is judged by where it stands and by the words around it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{fence, wrappers};
use crate::llm::quoting::{Place, Quoting};

/// The sentences that Granite, Apriel and Ollama's command line have in the place of an opening tag.
const HEADINGS: [&str; 3] =
    ["here is my thought process:", "here are my reasoning steps:", "thinking..."];
/// The closing tags that an ordinary answer may hold too.
const AMBIGUOUS_ENDINGS: [&str; 2] = ["here is my response:", "...done thinking."];

/// The opening and closing tags that do not follow the pattern of [`TAG`], in lower case.
const IRREGULAR: [(&str, &str); 8] = [
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|start_thinking|>", "<|end_thinking|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    (HEADINGS[0], AMBIGUOUS_ENDINGS[0]),
    (HEADINGS[1], "[begin final response]"),
    (HEADINGS[2], AMBIGUOUS_ENDINGS[1]),
];

/// The attribute or summary with which chat interfaces such as Open WebUI mark a `<details>` element
/// as reasoning. It is matched at the start of the element.
static REASONING_DETAILS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?ix) ^ <details (?:
        [^>]* \s (?: type | class ) \s* = \s* ["']? (?: reasoning | think | thought )
        | [^>]* > \s* <summary> \s* (?: thinking (?: \.\.\. | … )? \s* < | thought\ for\ \d ) )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `<think>`, `<seed:think>`, `<|think|>`, `[THINK]` or `◁think▷`, with a slash if it closes.
/// It also matches the irregular tags, and those of any `<details>` element.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let regular = r#"(?x:
        (?: <\|? | \[ | (?u:◁) ) (?<slash> /? ) (?: [a-z]+ : )?
        (?<name> think(?:ing)? | thoughts? | thought_process | reason(?:ing)? | reflection
               | scratch_?pad | inner_monologue )
        (?: \ [a-z_]+ = "[\ !\#-~]*" )* \ ? (?: \|?> | \] | (?u:▷) ) )"#;
    let irregular = IRREGULAR.iter().flat_map(|(open, close)| [open, close]);
    let irregular: Vec<String> = irregular.map(|tag| regex::escape(tag)).collect();
    let details = r"(?<details></details>|<details(?:\s(?u:[^<>])*)?>)";
    let pattern = format!("(?i-u){}|{regular}|{details}", irregular.join("|"));
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A tag that is followed by one of these words is being talked about, and marks no reasoning.
const WORDS_ABOUT_A_TAG: [&str; 11] =
    ["tag", "tags", "block", "blocks", "element", "token", "is", "and", "or", "opens", "marks"];
/// How an answer in JSON or in ReAct starts.
const ANSWER_STARTS: [&str; 7] =
    ["{\"", "{\n", "[{", "```json", "Thought:", "Action:", "Final Answer:"];

/// An opening or closing tag in a reply, with the text on both sides of it.
struct Tag<'a> {
    span: Range<usize>,
    /// What an opening tag and its closing tag have in common.
    name: String,
    is_closing: bool,
    /// Whether ordinary answers may hold this tag too. If so, it marks reasoning only at the very
    /// start of a reply.
    is_ambiguous: bool,
    before: &'a str,
    after: &'a str,
}

/// The parts of `reply` that are not reasoning. `is_partial` says that more of it is to come.
pub fn answer_in(reply: &str, is_partial: bool) -> Vec<Range<usize>> {
    let tags = tags_in(reply);
    let mut kept = Vec::new();
    // Where the text after the last reasoning starts.
    let mut start = fence::answer_start(reply);
    let mut quoting = Quoting::new(reply, start);
    // The opening tags that the answer has mentioned, so that their closing tags are mentions too.
    let mut mentioned = HashSet::new();
    for (tag, closing) in tags.iter().zip(closing_tags(&tags)) {
        if tag.span.start < start {
            continue;
        }
        let since_reasoning = &reply[start..tag.span.start];
        let is_quoted = match quoting.place_of(tag.span.start) {
            Place::Prose => false,
            Place::Inline => true,
            Place::CodeBlock => !tag.ends_code_block(),
        };
        if is_quoted {
            continue;
        }
        let end = if tag.is_closing {
            if !tag.ends_reasoning(mentioned.remove(&tag.name)) {
                continue;
            }
            // The server's chat template wrote the opening tag, so all so far was reasoning.
            kept.clear();
            tag.span.end
        } else {
            let is_first = kept.is_empty() && is_blank(since_reasoning);
            if !tag.starts_reasoning(since_reasoning, is_first, closing, is_partial) {
                mentioned.insert(&tag.name);
                continue;
            }
            if !is_blank(since_reasoning) {
                kept.push(start..tag.span.start);
            }
            closing.map_or(reply.len(), |closing| closing.span.end)
        };
        let is_mid_line = kept.last().is_some_and(|part| !reply[part.clone()].ends_with('\n'));
        start = if is_mid_line { end } else { reply.len() - reply[end..].trim_start().len() };
        quoting = Quoting::new(reply, start);
    }
    let rest = start..reply.len();
    kept.push(if start == 0 { rest } else { wrappers::unwrap(reply, rest, is_partial) });
    kept
}

/// Whether a reply that is still arriving may be the start of one of [`HEADINGS`].
pub fn may_become_heading(reply: &str) -> bool {
    let reply = reply.trim_start();
    let mut starts = HEADINGS.iter().filter_map(|heading| heading.get(..reply.len()));
    starts.any(|start| start.eq_ignore_ascii_case(reply))
}

fn tags_in(reply: &str) -> Vec<Tag<'_>> {
    let mut tags = Vec::new();
    // For each `<details>` element that is open, whether it holds reasoning. They can be nested.
    let mut open_details = Vec::new();
    for found in TAG.captures_iter(reply) {
        let Some(tag) = Tag::read(reply, &found) else { continue };
        if tag.is_in_quote_marks() {
            continue;
        }
        if found.name("details").is_some() {
            let is_reasoning = if tag.is_closing {
                open_details.pop().unwrap_or(false)
            } else {
                let is_reasoning = REASONING_DETAILS.is_match(&reply[tag.span.start..]);
                open_details.push(is_reasoning);
                is_reasoning
            };
            if !is_reasoning {
                continue;
            }
        }
        tags.push(tag);
    }
    tags
}

/// For each tag, the next closing tag with its name.
fn closing_tags<'t>(tags: &'t [Tag<'t>]) -> Vec<Option<&'t Tag<'t>>> {
    let (mut next, mut found) = (HashMap::new(), Vec::new());
    for tag in tags.iter().rev() {
        found.push(next.get(&tag.name).copied());
        if tag.is_closing {
            next.insert(&tag.name, tag);
        }
    }
    found.reverse();
    found
}

impl<'a> Tag<'a> {
    /// `found` is a match of [`TAG`] in `reply`.
    fn read(reply: &'a str, found: &Captures) -> Option<Self> {
        let span = found.get(0)?.range();
        let written = found[0].to_lowercase();
        let (name, is_closing, is_ambiguous) = if let Some(name) = found.name("name") {
            let name = name.as_str().to_lowercase();
            let is_ambiguous = matches!(name.as_str(), "reason" | "reflection")
                || (written.starts_with('[') && name != "think");
            (name, !found["slash"].is_empty(), is_ambiguous)
        } else if found.name("details").is_some() {
            ("details".to_owned(), written.starts_with("</"), false)
        } else {
            let mut pairs = IRREGULAR.into_iter();
            let (open, close) = pairs.find(|pair| written == pair.0 || written == pair.1)?;
            let is_ambiguous = HEADINGS.iter().chain(&AMBIGUOUS_ENDINGS).any(|tag| written == *tag);
            (open.to_owned(), written == close, is_ambiguous)
        };
        let (before, after) = (&reply[..span.start], &reply[span.end..]);
        Some(Self { span, name, is_closing, is_ambiguous, before, after })
    }

    /// Whether this opening tag starts reasoning. `is_first` says that no text of the answer
    /// precedes it.
    fn starts_reasoning(
        &self,
        since_reasoning: &str,
        is_first: bool,
        closing: Option<&Tag>,
        is_partial: bool,
    ) -> bool {
        let may_close = closing.is_some() || is_partial;
        let next_word = self.after.strip_prefix(' ').unwrap_or_default();
        let next_word = next_word.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let is_link = self.name == "think" && self.after.starts_with("(http");
        if WORDS_ABOUT_A_TAG.contains(&next_word) || is_link {
            return false;
        }
        if self.is_ambiguous {
            return is_first && may_close;
        }
        if is_first {
            return true;
        }
        let sentence_goes_on = next_word.starts_with(char::is_lowercase)
            || self.after.starts_with(['.', ',', ';', ':', ')', '…']);
        let previous = since_reasoning.trim_end_matches(' ');
        let follows_header =
            ["Answer:", "Thought:"].iter().any(|header| previous.ends_with(header));
        if is_blank(since_reasoning) || self.starts_line() || follows_header {
            may_close || !sentence_goes_on
        } else if ends_sentence(previous) || since_reasoning.ends_with(char::is_alphanumeric) {
            may_close && !sentence_goes_on
        } else {
            // Within a sentence, only a block that has lines of its own is reasoning.
            self.after.starts_with('\n') && closing.map_or(is_partial, Tag::starts_line)
        }
    }

    /// Whether this closing tag, which no opening tag matches, ends reasoning.
    fn ends_reasoning(&self, is_opening_mentioned: bool) -> bool {
        let next = self.after.trim_start();
        let previous = self.before.trim_end_matches(' ');
        let sentence_goes_on = self.after.starts_with(['.', ',', ';', ':', ')'])
            || (self.after.starts_with(' ') && next.starts_with(char::is_lowercase));
        if self.is_ambiguous {
            false
        } else if ANSWER_STARTS.iter().any(|start| next.starts_with(start)) {
            true
        } else if self.starts_line() {
            !(sentence_goes_on && is_opening_mentioned)
        } else if is_opening_mentioned || sentence_goes_on || previous.ends_with('\n') {
            false
        } else if previous.len() == self.before.len() || ends_sentence(previous) {
            true
        } else {
            // Within a sentence, it is the end of the reasoning only if a new sentence follows.
            next.starts_with(char::is_uppercase) && !previous.ends_with([':', '-', '*'])
        }
    }

    /// Whether this tag, which seems to be in a code block, ends reasoning that stopped right at
    /// its last fence or left that fence open.
    fn ends_code_block(&self) -> bool {
        let is_fence_left_open = || !self.after.contains("```") && !self.after.contains("~~~");
        self.is_closing
            && (self.before.ends_with("\n```") || (self.starts_line() && is_fence_left_open()))
    }

    /// Whether the tag starts its line. One indented by more than a space is in code or in XML.
    fn starts_line(&self) -> bool {
        let before = self.before.strip_suffix(' ').unwrap_or(self.before);
        before.is_empty() || before.ends_with('\n')
    }

    /// Whether quote marks directly enclose the tag. Unlike [`Quoting`], this works within
    /// reasoning, where quote marks are often unpaired.
    fn is_in_quote_marks(&self) -> bool {
        let pairs = [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('(', ')')];
        pairs
            .iter()
            .any(|&(open, close)| self.before.ends_with(open) && self.after.starts_with(close))
    }
}

/// Whether `text` ends with a sentence or with a JSON value.
fn ends_sentence(text: &str) -> bool {
    text.ends_with(['.', '!', '?', '。', '！', '？', '}', ']'])
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().is_empty()
}
