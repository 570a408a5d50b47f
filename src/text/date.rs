//! Dates as YYYY-MM-DD.

/// Today's date in the local time zone, as YYYY-MM-DD.
pub fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}

/// Whether `text` has the shape YYYY-MM-DD. It need not be a valid date.
pub fn is_shaped_like_one(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| {
        if at == 4 || at == 7 { byte == b'-' } else { byte.is_ascii_digit() }
    };
    text.len() == 10 && text.bytes().enumerate().all(fits)
}

/// `name` without the `YYYY-MM-DD-` that archiving puts before a folder's name.
pub fn without_date(name: &str) -> &str {
    match name.split_at_checked(10) {
        Some((day, rest)) if is_shaped_like_one(day) => rest.strip_prefix('-').unwrap_or(name),
        _ => name,
    }
}
