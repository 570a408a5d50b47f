//! Tells from the words before a call whether the model is making it or only showing it.

use std::sync::LazyLock;

use regex::Regex;

/// How many bytes before a call are read. The limit keeps a reply with many markers cheap to check.
const MAX_LENGTH: usize = 300;

/// Words with which a model says what it is about to do.
static INTENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
        \b (?: I | we ) (?: ['’]ll | \ will | \ shall | \ should | \ must | \ (?: now\ | first\ )? need
                          | \ have\ to | (?: ['’]m | \ am | ['’]re | \ are ) \ (?: now\ )? [a-z]+ing ) \b
        | \b let (?: \ me | ['’]s | \ us ) \b
        | (?: ^ | [.!]\ ) (?: now\ )? (?: call | read | us | runn | check | invok | search | look ) ing \b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Words that introduce an illustration.
static ILLUSTRATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix) \b (?: examples? | e\.g | for\ instance | such\ as | like\ (?: this | so )
        | looks?\ like | as\ follows | usage | syntax | format | sample | show\ you | you\ (?: can | would ) ) \b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Whether a call that follows `before` is meant to be made: it stands alone, is a sentence of its
/// own, or follows words such as "I will".
pub fn announces_call(before: &str) -> bool {
    let line = last_line(before);
    let is_meant = line.is_empty() || line.ends_with(['.', '!', '。']) || INTENT.is_match(line);
    is_meant && !introduces_example(before)
}

pub fn introduces_example(before: &str) -> bool {
    ILLUSTRATION.is_match(last_line(before))
}

/// The last line that has words, without the code fence or backtick that opens the call.
fn last_line(text: &str) -> &str {
    let text = &text[text.floor_char_boundary(text.len().saturating_sub(MAX_LENGTH))..];
    let mut lines = text.lines().map(|line| line.trim_end().trim_end_matches('`').trim());
    lines.rfind(|line| !line.is_empty() && !line.starts_with("```")).unwrap_or_default()
}
