//! Converts dates, as people write them, to YYYY-MM-DD.

use jiff::civil::Date;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// How to read `05/02/2018`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

/// The first date in `text`. An ambiguous date such as `05/02/2018` is read only with an `order`.
pub fn read(text: &str, order: Option<Order>) -> Option<String> {
    let year_first = regex!(r"(?:^|[^0-9])([0-9]{4})[-/.年] ?([0-9]{1,2})[-/.月] ?([0-9]{1,2})");
    if let Some((_, [year, month, day])) = year_first.captures(text).map(|found| found.extract()) {
        return calendar(year, month.parse().ok()?, day);
    }
    with_month_name(text).or_else(|| match (both_readings(text)?, order) {
        ((day_first, month_first), _) if day_first == month_first => day_first,
        ((only, None) | (None, only), _) => only,
        ((day_first, _), Some(Order::DayFirst)) => day_first,
        ((_, month_first), Some(Order::MonthFirst)) => month_first,
        (_, None) => None,
    })
}

/// The order of day and month that a folder's unambiguous dates show, if they all agree.
pub fn order_of<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Order> {
    let mut proofs = texts.filter_map(|text| match both_readings(text)? {
        (Some(_), None) => Some(Order::DayFirst),
        (None, Some(_)) => Some(Order::MonthFirst),
        _ => None,
    });
    let first = proofs.next()?;
    proofs.all(|order| order == first).then_some(first)
}

/// The day that the id in a file name stands for: `20200926` or `2020-09-26`.
pub fn in_name(id: &str) -> Option<String> {
    let parts = regex!("^((?:19|20)[0-9]{2})[-_.]?([0-9]{2})[-_.]?([0-9]{2})$").captures(id)?;
    let (_, [year, month, day]) = parts.extract();
    calendar(year, month.parse().ok()?, day)
}

/// The date in `text` read with the day first, and read with the month first.
fn both_readings(text: &str) -> Option<(Option<String>, Option<String>)> {
    let numeric = regex!(
        r"(?:^|[^0-9v.])([0-9]{1,2})[-/.]([0-9]{1,2})(?:[-/.]([0-9]{4})|[-/]([0-9]{2}))(?:$|[^0-9])"
    );
    let (_, [first, second, year]) = numeric.captures(text)?.extract();
    Some((calendar(year, second.parse().ok()?, first), calendar(year, first.parse().ok()?, second)))
}

fn with_month_name(text: &str) -> Option<String> {
    let day_first =
        regex!(r"([0-9]{1,2})(?:st|nd|rd|th)?[-. ]+(?:of )?([A-Za-z]{3,9})[-., ]+([0-9]{4})");
    let month_first = regex!(r"([A-Za-z]{3,9})[-. ]+([0-9]{1,2})(?:st|nd|rd|th)?[-, ]+([0-9]{4})");
    let named = |year, month: &str, day| {
        let month = month.to_lowercase();
        let (number, _) = (1..).zip(MONTHS).find(|(_, name)| name.starts_with(&month))?;
        calendar(year, number, day)
    };
    let found = day_first.captures(text).and_then(|found| {
        let (_, [day, month, year]) = found.extract();
        named(year, month, day)
    });
    found.or_else(|| {
        let (_, [month, day, year]) = month_first.captures(text)?.extract();
        named(year, month, day)
    })
}

fn calendar(year: &str, month: i8, day: &str) -> Option<String> {
    let century = if year.len() == 2 { 2000 } else { 0 };
    let date = Date::new(century + year.parse::<i16>().ok()?, month, day.parse().ok()?);
    date.ok().map(|date| date.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_day_is_read() {
        for text in [
            "2023-04-21",
            "[2023-04-21]",
            "{2023-04-21}",
            "2023/4/21",
            "2023年4月21日",
            "21/04/2023",
            "04/21/2023",
            "21/04/23",
            "21-04-2023",
            "21.4.2023",
            "21-April-2023",
            "21 Apr 2023",
            "Apr 21st, 2023",
            "Accepted (2023-04-21)",
            "2023-04-21T10:00:00Z",
        ] {
            assert_eq!(read(text, None).as_deref(), Some("2023-04-21"), "{text}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for text in ["05/02/2018", "January, 2026", "2023-02-30", "YYYY-MM-DD", "in 1.13.22"] {
            assert_eq!(read(text, None), None, "{text}");
        }
        let order = order_of(["26/03/2018", "05/02/2018", "2018-01-13"].into_iter());
        assert_eq!(read("05/02/2018", order).as_deref(), Some("2018-02-05"));
        assert_eq!(order_of(["26/03/2018", "03/26/2018"].into_iter()), None);
    }
}
