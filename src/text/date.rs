//! Dates as YYYY-MM-DD.

/// Today's date in the local time zone, as YYYY-MM-DD.
pub fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}

/// The local day of a time in seconds since 1970, as YYYY-MM-DD.
pub fn day_of(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).date().to_string()
}

/// The time, in seconds since 1970, that a day starts at or that a duration reaches back to.
pub fn start_of_period(written: &str) -> Option<i64> {
    if is_shaped_like_one(written) {
        let day: jiff::civil::Date = written.parse().ok()?;
        return Some(
            day.to_zoned_datetime(jiff::tz::TimeZone::system()).ok()?.timestamp().as_second(),
        );
    }
    let length = i64::try_from(humantime::parse_duration(written).ok()?.as_secs()).ok()?;
    Some((jiff::Timestamp::now().as_second() - length).max(0))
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
