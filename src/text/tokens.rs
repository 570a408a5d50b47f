//! Token estimates. They are the same for every model, so that a truncated prompt, and with it the
//! request's hash, does not depend on a tokenizer.

/// A token is four ASCII characters, or one of any other script.
const UNITS_PER_TOKEN: usize = 4;

fn units(c: char) -> usize {
    if c.is_ascii() { 1 } else { UNITS_PER_TOKEN }
}

pub fn estimate(text: &str) -> usize {
    text.chars().map(units).sum::<usize>().div_ceil(UNITS_PER_TOKEN)
}

/// The longest prefix of `text` within `tokens`, ending at a natural break where one is near. It is
/// not empty unless `text` is, or `tokens` is 0.
pub fn head(text: &str, tokens: usize) -> &str {
    let budget = tokens.saturating_mul(UNITS_PER_TOKEN);
    let mut used = 0;
    let Some((limit, _)) = text.char_indices().find(|&(_, c)| {
        used += units(c);
        used > budget
    }) else {
        return text;
    };
    let within = &text[..limit];
    let natural = ["\n\n", "\n", " "].iter().find_map(|mark| {
        within.rfind(mark).map(|at| at + mark.len()).filter(|&end| end > limit / 2)
    });
    &text[..natural.unwrap_or(limit)]
}

/// Splits `text` into pieces of at most `tokens` each, which join to exactly `text`.
pub fn chunks(mut text: &str, tokens: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let piece = head(text, tokens.max(1));
        text = &text[piece.len()..];
        pieces.push(piece);
    }
    pieces
}

/// Groups items, each with its size, in order. Each group is within the limit or is one item alone.
pub fn pack<T>(items: impl IntoIterator<Item = (T, usize)>, limit: usize) -> Vec<Vec<T>> {
    let (mut groups, mut used): (Vec<Vec<T>>, usize) = (Vec::new(), 0);
    for (item, size) in items {
        used += size;
        match groups.last_mut() {
            Some(group) if used <= limit => group.push(item),
            _ => {
                groups.push(vec![item]);
                used = size;
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    #[test]
    fn chunks_lose_nothing_and_stay_within_the_limit() {
        let texts = joined(&["a", "b", " ", "\n", "設", "🙂"], 0..300);
        proptest!(|(text in texts, limit in 1..30usize)| {
            let pieces = chunks(&text, limit);
            prop_assert_eq!(&pieces.concat(), &text);
            prop_assert!(pieces.iter().all(|piece| (1..=limit).contains(&estimate(piece))));
        });
    }

    #[test]
    fn a_cut_prefers_a_paragraph_end() {
        assert_eq!(head("one two three\n\nfour five six", 5), "one two three\n\n");
    }
}
