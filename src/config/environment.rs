//! Environment variables, and the `${NAME}` by which a setting refers to one.

/// Reads an environment variable. An empty one counts as unset, because CI systems set absent
/// secrets to the empty string.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `text` with each `${INSIDE}` replaced by what `fill` makes of `INSIDE`.
pub fn substitute(
    mut text: &str,
    mut fill: impl FnMut(&str) -> Result<String, String>,
) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        filled += before;
        filled += &fill(inside)?;
        text = after;
    }
    Ok(filled + text)
}

/// Fills in `${NAME}` and `${NAME:-default}`. `seen` gets each variable that is set, with its value.
pub fn expand(text: &str, mut seen: impl FnMut(&str, &str)) -> Result<String, String> {
    substitute(text, |inside| {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
        let value = variable(name).inspect(|value| seen(name, value));
        value.or(default.map(str::to_owned)).ok_or_else(|| unset(name))
    })
}

pub fn unset(name: &str) -> String {
    format!("it needs the environment variable {name}, which is not set")
}

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
