//! Tells ordinary text from credentials by its look. Masking a word would hide it in every spec.

use super::names::camel_case_parts;

/// Anything shorter occurs by chance, and is quickly guessed.
const MIN_SECRET_BYTES: usize = 6;
const MIN_SECRET_DIGITS: usize = 8;
/// The length of "authentication". Longer runs of letters are seldom single words.
const MAX_WORD_LETTERS: usize = 14;
/// Random letters soon have more consonants in a row than a word has.
const MAX_CONSONANT_RUN: usize = 4;

/// Whether a value is no secret even under a name like `PASSWORD`: a word, a small number or a path.
pub(super) fn is_ordinary(value: &str) -> bool {
    let is_small_number = value.len() < MIN_SECRET_DIGITS && is_number(value);
    value.len() < MIN_SECRET_BYTES || is_small_number || is_word(value) || is_path(value)
}

/// Whether nothing in a value looks random: it is prose, or words and numbers such as
/// `feature/oauth2-login` and `eu-west-1`.
pub(super) fn is_readable(value: &str) -> bool {
    let is_readable_part = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let words = camel_case_parts(letters);
        let are_words =
            words.iter().all(|word| is_word(word) && (words.len() == 1 || word.len() > 2));
        is_number(part) || (are_words && part.len() - letters.len() <= 2)
    };
    value.contains(' ') || value.split(|c: char| !c.is_alphanumeric()).all(is_readable_part)
}

pub(super) fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `word`, `Word` or `WORD`.
fn is_word(text: &str) -> bool {
    let has_one_case =
        !text.chars().skip(1).any(char::is_uppercase) || !text.chars().any(char::is_lowercase);
    let mut consonant_runs = text.split(|c: char| !c.is_ascii() || "aeiouyAEIOUY".contains(c));
    text.chars().all(char::is_alphabetic)
        && text.chars().count() <= MAX_WORD_LETTERS
        && has_one_case
        && consonant_runs.all(|run| run.len() <= MAX_CONSONANT_RUN)
}

fn is_path(value: &str) -> bool {
    let has_root = ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\");
    // A key in base64 may start with a slash too, but has no dot and does not read as words.
    let is_absolute = value.starts_with('/') && (value.contains('.') || is_readable(value));
    let is_key_file = [".json", ".pem", ".key", ".p12"].iter().any(|end| value.ends_with(end));
    !value.contains('\n') && (has_root || is_absolute || is_key_file)
}
