//! Takes a model's reasoning out of a reply's text, for servers that leave it in.
//!
//! The reply itself is never changed, because it is part of the hash of every later turn.

mod fence;
mod harmony;
mod tags;
mod wrappers;

use std::ops::Range;

/// A reply's text without its reasoning.
pub struct Stripped {
    pub text: String,
    /// The parts of the reply that `text` is made of.
    kept: Vec<Range<usize>>,
}

impl Stripped {
    /// The length of the start of the reply that holds the first `length` bytes of `text`.
    pub fn length_in_reply(&self, mut length: usize) -> usize {
        for part in &self.kept {
            if length <= part.len() {
                return part.start + length;
            }
            length -= part.len();
        }
        self.kept.last().map_or(0, |part| part.end)
    }
}

/// Removes the reasoning from a complete reply. A reply that holds none stays exactly as it is.
pub fn strip(reply: &str) -> Stripped {
    let kept = harmony::answer_in(reply).unwrap_or_else(|| tags::answer_in(reply, false));
    Stripped { text: joined(reply, &kept), kept }
}

/// What can be shown of a reply that is still arriving. Whatever may yet turn out to open reasoning
/// is held back. Reasoning with no opening tag cannot be told from an answer until it is closed.
pub fn strip_partial(reply: &str) -> String {
    if tags::may_become_heading(reply)
        || fence::may_become_opening(reply)
        || harmony::may_become_bare_analysis(reply)
    {
        return String::new();
    }
    let reply = without_unfinished_tag(reply);
    let kept = harmony::answer_in(reply).unwrap_or_else(|| tags::answer_in(reply, true));
    joined(reply, &kept).trim_end().to_owned()
}

fn joined(reply: &str, parts: &[Range<usize>]) -> String {
    parts.iter().map(|part| &reply[part.clone()]).collect()
}

fn without_unfinished_tag(reply: &str) -> &str {
    let last_word = reply.rsplit(char::is_whitespace).next().unwrap_or_default();
    let in_last_word = last_word.find(['<', '[', '◁']).map(|at| reply.len() - last_word.len() + at);
    // A tag with attributes has spaces in it.
    let still_open = reply.rfind('<').filter(|&at| !reply[at..].contains(['>', '\n']));
    &reply[..in_last_word.into_iter().chain(still_open).min().unwrap_or(reply.len())]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    const MARKED: [&str; 32] = [
        "```thinking\nSECRET\n```python\nx\n```\nSECRET\n```\nYes.",
        "<details type=\"reasoning\" done=\"true\">\n<summary>Hm</summary>\n> SECRET\n</details>\nYes.",
        "<details open type='reasoning'>a <details>b</details> SECRET</details>Yes.",
        "Here are my reasoning steps:\nSECRET\n[BEGIN FINAL RESPONSE]\nYes.\n[END FINAL RESPONSE]",
        "Here are my reasoning steps: SECRET [BEGIN FINAL RESPONSE] Yes. [END FINAL RESPONSE]\n<|end|>",
        "Thinking...\nSECRET\n...done thinking.\n\nYes.",
        "Thinking... SECRET ...done thinking. Yes.",
        "<|begin_of_thought|>SECRET<|end_of_thought|><|begin_of_solution|>\nYes.<|end_of_solution|>",
        "<|START_THINKING|>SECRET<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>",
        "<think>\nSECRET\n</think>\n\nYes.",
        "\u{feff} <THINKING>SECRET</Thinking> Yes.",
        "<reasoning effort=\"low\">SECRET</reasoning>Yes.",
        "<thought> SECRET, so </thought> Yes.",
        "<reason>SECRET</reason>\nYes.",
        "[THINK]SECRET[/THINK]Yes.",
        "◁think▷SECRET◁/think▷Yes.",
        "<seed:think>SECRET</seed:think>Yes.",
        "<|begin_of_thought|>SECRET<|end_of_thought|>Yes.",
        "<|START_THINKING|>SECRET<|END_THINKING|>Yes.",
        "<|channel>thought\nSECRET<channel|>Yes.",
        "<|open|>think<|sep|>SECRET<|close|>think<|sep|>Yes.",
        "Here is my thought process: SECRET\nHere is my response: Yes.",
        "<|channel|>analysis<|message|>\"SECRET<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
        "<|start|>assistant<|channel|>final<|message|>Yes.",
        "analysisWe need SECRET.assistantfinalYes.",
        "<think>SECRET</think>\n<thinking>SECRET</thinking><think> more SECRET </think>Yes.",
        "<think>It ends with `</think>`. SECRET ```\n</think>Yes.",
        "<think>a <reasoning>b</reasoning> SECRET</think>Yes.",
        "<think></think>Yes.",
        "Yes.<think>SECRET</think>",
        "Yes. <think>SECRET</think>\n",
        "Yes.\n<think>\nSECRET",
    ];

    #[test]
    fn reasoning_is_taken_out_however_it_is_marked() {
        let unopened = [
            "SECRET\n</think>\n\nYes.",
            "so SECRET</think>Yes.",
            "SECRET. </think> Yes.",
            "so SECRET </think> Yes.",
            "SECRET\n```\ncode\n```</think>Yes.",
            "SECRET\n```\ncode\n</think>\nYes.",
            "They use <think> tags. SECRET\n</think>\nYes.",
            "<think>a<think>b</think>SECRET\n</think>Yes.",
            "SECRET[/THINK]Yes.",
            "SECRET\n[BEGIN FINAL RESPONSE]\nYes.\n[END FINAL RESPONSE]",
            "<details>\n<summary>Thought for 2 seconds</summary>\nSECRET\n</details>\nYes.",
            "SECRET<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
        ];
        for reply in MARKED.iter().chain(&unopened) {
            assert_eq!(strip(reply).text.trim_end(), "Yes.", "{reply}");
        }
        assert_eq!(strip("One.\n<think>\nhm\n</think>\nTwo.").text, "One.\nTwo.");
        assert_eq!(strip("One.<think>hm</think> Two.").text, "One. Two.");
        assert_eq!(strip("so {x} </think> {\"a\": 1}").text, "{\"a\": 1}");
    }

    #[test]
    fn a_stray_quote_mark_does_not_hide_a_closing_tag() {
        for reasoning in ["a 5\" pipe", "it says \"go", "the ` sign", "so\" then"] {
            for answer in ["Use \"a\"", "Use `a`", "{\"a\": \"`b`\"}", "Use \"$a\" or `-b`"] {
                assert_eq!(strip(&format!("{reasoning}</think>{answer}")).text, answer);
            }
        }
        assert_eq!(strip("a 5\" pipe</think>A 6\" pipe").text, "A 6\" pipe");
    }

    #[test]
    fn reasoning_that_is_never_closed_leaves_no_answer() {
        for reply in [
            "<think>{\"findings\": []}",
            "<think> let me see\nFinal Answer: no",
            "[THINK]hm",
            "<think>hm</thinking>Yes.",
            "<|channel|>analysis<|message|>hm",
        ] {
            assert_eq!(strip(reply).text, "", "{reply}");
        }
    }

    #[test]
    fn an_answer_that_mentions_a_tag_stays_whole() {
        for answer in [
            "Models put it between <think> and </think> before they answer.",
            "Use <think>...</think> for that.",
            "It ends with </think>.",
            "It ends with </think>",
            "The closing tag (</think>) is needed, and so is '</think>' here.",
            "Closing tag: </think>\nOpening tag: <think>",
            "<think> tags hold the reasoning, and </think> ends it.",
            "It is parsed. <think> opens it, and </think> closes it.",
            "Two tags:\n<think> begins it\n",
            "`<think>a</think>` is dropped.",
            "Like so:\n```\n<think>\na\n</think>\n```\nDone.",
            "Like so:\n\n    <think>\n    a\n    </think>\n",
            "{\"quote\": \"<think>a</think>\", \"more\": \"b.</think>C\"}",
            "{\n  \"quote\": \"say \\\"\\n</think>\\n\"\n}",
            "<verdict>no</verdict>\n<reason>too long</reason>",
            "[think](https://example.com) is a link.\n[Reasoning]\nIt is short.",
            "It sends `<|channel|>final<|message|>` first.",
            "It sends <|channel|>final<|message|> first.",
            "analysis shows nothing.",
            "<details>\n<summary>Reasoning</summary>\nIt is short.\n</details>\nDone.",
            "Open WebUI writes <details type=\"reasoning\"> and </details> around it.",
            "Here are my reasoning steps:\n1. It is short.",
            "Thinking... it is short.",
            "It prints Thinking... and then ...done thinking. That is all.",
            "Apriel writes [BEGIN FINAL RESPONSE] before its answer.",
            "  Spaces stay. \n",
        ] {
            assert_eq!(strip(answer).text, answer);
            let after_reasoning = strip(&format!("<think>hm</think>\n{answer}")).text;
            assert_eq!(after_reasoning, answer.trim_start());
        }
    }

    #[test]
    fn no_start_of_a_reply_shows_reasoning() {
        for reply in MARKED {
            for (end, _) in reply.char_indices() {
                let shown = strip_partial(&reply[..end]);
                assert!(
                    "Yes.".starts_with(shown.trim_start_matches('\u{feff}')),
                    "{reply}: {shown}"
                );
            }
        }
        assert_eq!(strip_partial("<think>hm</think>\nSo far"), "So far");
    }

    #[test]
    fn any_text_is_read_without_a_panic_and_maps_back_to_the_reply() {
        let pieces = [
            "<think>",
            "</think>",
            "◁think▷",
            "[/THINK]",
            "<|channel|>final<|message|>",
            "<|end|>",
            "<|channel|>analysis<|message|>",
            "analysis",
            "assistantfinal",
            "<details type=\"reasoning\">",
            "</details>",
            "<|begin_of_solution|>",
            "[END FINAL RESPONSE]",
            "\n",
            " ",
            "é",
            "A",
            ".",
            "`",
            "```",
            "\"",
            "\\",
        ];
        proptest!(ProptestConfig::with_cases(3_000), |(reply in joined(&pieces, 0..12))| {
            strip_partial(&reply);
            let stripped = strip(&reply);
            for (at, letter) in stripped.text.char_indices() {
                let length = stripped.length_in_reply(at + letter.len_utf8());
                prop_assert!(reply[..length].ends_with(letter));
            }
        });
    }
}
