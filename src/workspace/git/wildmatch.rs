//! Git's own dialect of globs, as gitignore(5) describes it. It differs from that of our workflows:
//! it works on bytes, braces are literal, and a malformed pattern matches nothing.

pub struct Wildmatch {
    tokens: Vec<Token>,
    ignore_case: bool,
}

enum Token {
    Byte(u8),
    /// `?` or `[...]`: whether each byte matches.
    OneOf(Box<[bool; 256]>),
    /// `*`: any bytes but `/`.
    Star,
    /// `**/`: any number of whole folders.
    Folders,
    /// A final `**`: any bytes.
    Anything,
}

impl Wildmatch {
    /// None if the pattern is malformed.
    pub fn new(pattern: &[u8], ignore_case: bool) -> Option<Self> {
        let mut tokens = Vec::new();
        let mut rest = pattern;
        while let Some((&byte, after)) = rest.split_first() {
            let before = &pattern[..pattern.len() - rest.len()];
            rest = after;
            tokens.push(match byte {
                b'\\' => Token::Byte(*rest.split_off_first()?),
                b'?' => one_of(|_| true),
                b'[' => class(&mut rest, ignore_case)?,
                b'*' => stars(before, &mut rest),
                _ if ignore_case => Token::Byte(byte.to_ascii_lowercase()),
                _ => Token::Byte(byte),
            });
        }
        Some(Self { tokens, ignore_case })
    }

    pub fn matches(&self, text: &str) -> bool {
        let (mut tokens, mut text) = (&self.tokens[..], text.as_bytes());
        // Single bytes at the two ends settle nearly every case, with no allocation.
        while let [token @ (Token::Byte(_) | Token::OneOf(_)), rest @ ..] = tokens {
            if !text.split_off_first().is_some_and(|byte| self.accepts(token, *byte)) {
                return false;
            }
            tokens = rest;
        }
        while let [rest @ .., token @ (Token::Byte(_) | Token::OneOf(_))] = tokens {
            if !text.split_off_last().is_some_and(|byte| self.accepts(token, *byte)) {
                return false;
            }
            tokens = rest;
        }
        // `reached[n]` says whether the tokens so far can match the first `n` bytes.
        let mut reached = vec![false; text.len() + 1];
        reached[0] = true;
        for token in tokens {
            let mut next = vec![false; text.len() + 1];
            let mut reached_earlier = false;
            for end in 0..=text.len() {
                let last = end.checked_sub(1).map(|last| text[last]);
                next[end] = match token {
                    Token::Star => reached[end] || last.is_some_and(|b| b != b'/' && next[end - 1]),
                    Token::Folders => reached[end] || (reached_earlier && last == Some(b'/')),
                    Token::Anything => reached[end] || reached_earlier,
                    _ => last.is_some_and(|byte| reached[end - 1] && self.accepts(token, byte)),
                };
                reached_earlier |= reached[end];
            }
            reached = next;
        }
        reached[text.len()]
    }

    fn accepts(&self, token: &Token, byte: u8) -> bool {
        let byte = if self.ignore_case { byte.to_ascii_lowercase() } else { byte };
        match token {
            Token::Byte(wanted) => byte == *wanted,
            Token::OneOf(set) => set[usize::from(byte)],
            _ => false,
        }
    }
}

/// Reads a run of stars, of which the first has been taken off `rest`.
fn stars(before: &[u8], rest: &mut &[u8]) -> Token {
    let more = rest.iter().take_while(|byte| **byte == b'*').count();
    *rest = &rest[more..];
    // Git compares a literal start by itself, so the stars after one count as starting the pattern.
    let starts_part = before.ends_with(b"/") || !before.iter().any(|byte| b"*?[\\".contains(byte));
    match **rest {
        _ if more == 0 || !starts_part => Token::Star,
        [b'/', ..] => {
            *rest = &rest[1..];
            Token::Folders
        }
        [] | [b'\\', b'/', ..] => Token::Anything,
        _ => Token::Star,
    }
}

fn one_of(is_member: impl Fn(u8) -> bool) -> Token {
    Token::OneOf(Box::new(std::array::from_fn(|byte| byte as u8 != b'/' && is_member(byte as u8))))
}

/// Reads a `[...]` whose opening bracket has been taken off `rest`.
fn class(rest: &mut &[u8], ignore_case: bool) -> Option<Token> {
    let is_negated = matches!(rest.first(), Some(b'!' | b'^'));
    *rest = &rest[usize::from(is_negated)..];
    let mut members = [false; 256];
    let mut add = |is_member: &dyn Fn(u8) -> bool, folds: bool| {
        for byte in 0..=u8::MAX {
            members[usize::from(byte)] |=
                is_member(byte) || (folds && is_member(byte.to_ascii_uppercase()));
        }
    };
    let mut range_start = None;
    // The first byte is a member even if it is `]`.
    loop {
        let byte = *rest.split_off_first()?;
        if let (b'-', Some(low), Some(false)) =
            (byte, range_start, rest.first().map(|b| *b == b']'))
        {
            let high = *rest.split_off_first()?;
            let high = if high == b'\\' { *rest.split_off_first()? } else { high };
            add(&|byte| (low..=high).contains(&byte), ignore_case);
            range_start = None;
        } else if let (b'[', Some(name)) = (byte, class_name(rest)) {
            *rest = &rest[name.len() + 3..];
            let is_member = named_class(name)?;
            add(&|byte| is_member(&byte), ignore_case);
            range_start = None;
        } else {
            let member = if byte == b'\\' { *rest.split_off_first()? } else { byte };
            add(&|byte| byte == member, false);
            range_start = Some(member);
        }
        if let Some(after) = rest.strip_prefix(b"]") {
            *rest = after;
            return Some(one_of(|byte| members[usize::from(byte)] != is_negated));
        }
    }
}

/// The name in `[:name:]`, given what follows the opening bracket.
fn class_name(rest: &[u8]) -> Option<&[u8]> {
    let end = rest.iter().position(|byte| *byte == b']')?;
    rest[..end].strip_prefix(b":")?.strip_suffix(b":")
}

fn named_class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| b" \t".contains(byte),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| (b' '..=b'~').contains(byte),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| b" \t\n\r".contains(byte),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
