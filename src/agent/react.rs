//! ReAct: tool calls written as text, for models that have no tool calls of their own.

use std::sync::Arc;

use crate::event::ToolSpec;

pub const FORMAT: &str = "\
To use a tool, write these three lines and stop. Its result will come back as an Observation.

Thought: what you need, and why
Action: the tool's name
Action Input: its arguments, as one JSON object

When you have what you need, write:

Final Answer: your answer";

/// What a tool's result starts with.
pub const OBSERVATION: &str = "Observation: ";

#[derive(Debug, PartialEq)]
pub enum Move<'a> {
    /// `said` is the reply up to the end of the input: what follows is made up.
    Action {
        tool: &'a str,
        input: &'a str,
        said: &'a str,
    },
    Answer(&'a str),
    Malformed(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Header {
    Thought,
    Action,
    Input,
    Answer,
    Observation,
}

/// A header in a reply.
struct Found {
    header: Header,
    /// The offset of the header, or of the spaces and Markdown marks before it.
    start: usize,
    content_start: usize,
}

const HEADERS: [(&str, Header); 5] = [
    ("Thought", Header::Thought),
    ("Action Input", Header::Input),
    ("Action", Header::Action),
    ("Final Answer", Header::Answer),
    ("Observation", Header::Observation),
];

pub fn instruction(tools: &[Arc<ToolSpec>]) -> String {
    let listed = tools.iter().map(|tool| {
        format!("- {}: {}\n  Arguments: {}\n", tool.name, tool.description, tool.input_schema)
    });
    format!("You have these tools:\n\n{}\n{FORMAT}", listed.collect::<String>())
}

/// The first whole action wins, as all that a model writes after it rests on a result it never saw.
pub fn read(text: &str) -> Move<'_> {
    let headers = headers(text);
    let end = |index: usize| headers.get(index + 1).map_or(text.len(), |next| next.start);
    let content = |index: usize| &text[headers[index].content_start..end(index)];
    let position = |wanted| headers.iter().position(|found| found.header == wanted);
    let before_answer = position(Header::Answer).unwrap_or(headers.len());
    let action = headers[..before_answer]
        .windows(2)
        .position(|pair| (pair[0].header, pair[1].header) == (Header::Action, Header::Input));
    if let Some(at) = action {
        let tool = content(at).trim().trim_matches(['`', '*', '"', '\'', ' ']);
        let said = &text[..end(at + 1)];
        return match tool {
            "" => Move::Malformed("`Action:` names no tool"),
            _ => Move::Action { tool, input: content(at + 1), said: said.trim_end() },
        };
    }
    match (position(Header::Answer), position(Header::Action)) {
        (Some(answer), _) if position(Header::Observation).is_some_and(|at| at < answer) => {
            Move::Malformed("it has an `Observation:` of your own making")
        }
        (Some(answer), _) => Move::Answer(text[headers[answer].content_start..].trim()),
        (None, Some(_)) => Move::Malformed("`Action:` has no `Action Input:` after it"),
        (None, None) => Move::Malformed("it has neither an `Action:` nor a `Final Answer:`"),
    }
}

pub fn has_thought(text: &str) -> bool {
    headers(text).iter().any(|found| found.header == Header::Thought)
}

/// A header stands at the start of a line, or after the end of a sentence. Within an input only the
/// first kind counts, as the input may quote one.
fn headers(text: &str) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for (at, _) in text.match_indices(['T', 'A', 'F', 'O']) {
        let Some((word, header)) =
            HEADERS.into_iter().find(|(word, _)| text[at..].starts_with(word))
        else {
            continue;
        };
        let Some(after) = text[at + word.len()..].trim_start_matches(['*', ' ']).strip_prefix(':')
        else {
            continue;
        };
        let marked = text[..at].trim_end_matches(['*', '#', '`']);
        let before = marked.trim_end_matches([' ', '*', '#', '`']);
        let in_input = found.last().is_some_and(|last| last.header == Header::Input);
        let starts_line = |before: &str| before.is_empty() || before.ends_with('\n');
        let follows_action = header == Header::Input
            && found.last().is_some_and(|last| last.header == Header::Action);
        let counts = if in_input {
            starts_line(marked)
        } else {
            starts_line(before) || before.ends_with(['.', '!', '?']) || follows_action
        };
        if counts && found.last().is_none_or(|last| last.content_start <= before.len()) {
            let content_start = text.len() - after.strip_prefix("**").unwrap_or(after).len();
            found.push(Found { header, start: before.len(), content_start });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    #[test]
    fn an_action_is_found_however_it_is_dressed() {
        for (text, expected) in [
            ("Thought: x\nAction: fs.a\nAction Input: {}", "{}"),
            ("I will look. **Action:** `fs.a`\n\n**Action Input:** {}\n", "{}"),
            ("Action:\nfs.a Action Input: {}", "{}"),
            ("Action: fs.a\nAction Input: {}\nObservation: made up\nFinal Answer: done", "{}"),
            ("Action: fs.a\nAction Input: {}\nAction: fs.b\nAction Input: x", "{}"),
            (
                "Action: fs.a\nAction Input:\ntext: |\n  Done. Action: x\n  Thought: y",
                "text: |\n  Done. Action: x\n  Thought: y",
            ),
        ] {
            let Move::Action { tool, input, said } = read(text) else { panic!("{text}") };
            assert_eq!((tool, input.trim()), ("fs.a", expected), "{text}");
            assert!(said.ends_with(expected), "{said}");
        }
    }

    #[test]
    fn an_answer_runs_to_the_end_and_the_rest_is_malformed() {
        assert_eq!(
            read("Action: x\nFinal Answer: a\nAction: b\nAction Input: c"),
            Move::Answer("a\nAction: b\nAction Input: c")
        );
        for text in [
            "",
            "Thought: hm",
            "The Action: none",
            "Action: fs.a",
            "Action:\nAction Input: {}",
            "Observation: x\nFinal Answer: y",
        ] {
            assert!(matches!(read(text), Move::Malformed(_)), "{text}");
        }
    }

    #[test]
    fn no_text_panics() {
        let pieces = [
            "Action",
            " Input",
            "Thought",
            "Final Answer",
            "Observation",
            ":",
            "*",
            "**",
            " ",
            "\n",
            ".",
            "é",
            "`",
        ];
        proptest!(ProptestConfig::with_cases(10_000), |(text in joined(&pieces, 0..14))| {
            if let Move::Action { said, .. } = read(&text) {
                prop_assert!(text.starts_with(said));
            }
        });
    }
}
