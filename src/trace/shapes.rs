//! Finds test cases by their shape, and the definitions of languages that have no grammar here.

use std::ops::RangeInclusive;

use regex::Regex;

use crate::text::Source;

/// A test, a group of tests or a definition. Lines count from 0.
pub struct Shape {
    pub name: String,
    pub lines: RangeInclusive<usize>,
    /// A class or a `describe`, which only holds others.
    pub is_group: bool,
}

/// Whether the path is one of tests or of their helpers.
pub fn is_test_path(path: &str) -> bool {
    regex!(
        r"(?x) (^|/) (tests?|__tests__|e2e|testdata|fixtures|androidTest|[\w.]*Tests) /
        | (^|/) (test_[^/]*|conftest|tests?) \.py$ | _test\.(go|py)$
        | [._-] (test|spec|cy) \.[cm]?[jt]sx?$ | Tests?\.(java|kt|cs|swift)$"
    )
    .is_match(path)
}

/// The file's test cases and their groups, in source order.
pub fn tests(path: &str, text: &str) -> Vec<Shape> {
    let class = regex!(r"(?m)^[ \t]*(?:[a-z]+ +)*(?:class|struct|extension) +(?<name>\w+)");
    let (case, group) = match path.rsplit('.').next().unwrap_or_default() {
        "py" if is_test_path(path) => {
            (regex!(r"(?m)^[ \t]*(?:async +)?def +(?<name>test\w*) *\("), Some(class))
        }
        "go" if path.ends_with("_test.go") => (
            regex!(
                r#"(?m)^(?:func +(?:\([^)]*\) *)?(?<name>(?:Test|Fuzz)\w*)\(|[ \t]+\w+\.Run\("(?<title>(?:[^"\\\n]|\\.)+)", *func)"#
            ),
            None,
        ),
        "rs" => (
            regex!(
                r"(?m)^[ \t]*#\[(?:\w+::)*(?:test|rstest|test_case)\b[^\n]*?\](?:\s*(?:#\[[^\n]*\]|//[^\n]*))*\s*(?:pub +)?(?:async +)?fn +(?<name>\w+)"
            ),
            None,
        ),
        "java" | "kt" | "swift" | "cs" => (
            regex!(
                r#"(?mx)^[\ \t]* (?:
                  (?: @(?:\w*Test|TestFactory)\b (?:\([^\n]*\))? | \[(?:Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b [^\n]*?\] )
                  (?: \s* (?: @\w+ (?:\((?:[^()]|\([^()]*\))*\))? | \[[^\n]*\] | //[^\n]* ) )*
                  \s* (?: [\w<>,.?\[\]]+ \ + )+? (?: (?<name>\w+) | `(?<title>[^`\n]+)` ) \ * \(
                | func \ + (?<swift>test\w+) \(\) )"#
            ),
            Some(class),
        ),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" if is_test_path(path) => {
            return with_ends(text, calls(text));
        }
        _ => return Vec::new(),
    };
    let mut starts = matches(case, text, false);
    if !starts.is_empty() {
        starts.extend(group.into_iter().flat_map(|group| matches(group, text, true)));
    }
    with_ends(text, starts)
}

/// The types and functions of a Java, Kotlin, C# or Swift file.
pub fn definitions(text: &str) -> Vec<Shape> {
    let types = regex!(
        r"(?m)^[ \t]*(?:[a-z]+ +)*(?:class|struct|interface|enum|record|object|protocol|extension|actor) +(?<name>[A-Z]\w*)"
    );
    let functions = regex!(
        r"(?mx)^[\ \t]* (?: (?:@?\w+\ +)* (?:fun|func) \ + (?:<[^>\n]*>\ *)? (?:[\w<>?]+\.)? (?<name>\w+) \ * [(<]
        | (?:public|protected|private|internal|static) \ + (?:[\w<>,.?\[\]]+\ +)+ (?<title>\w+) \ * \( )"
    );
    let mut starts = matches(types, text, true);
    starts.extend(matches(functions, text, false));
    with_ends(text, starts)
}

struct Start {
    /// An offset in the shape's first line.
    offset: usize,
    name: String,
    is_group: bool,
}

fn matches(pattern: &Regex, text: &str, is_group: bool) -> Vec<Start> {
    let names =
        pattern.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    names
        .map(|name| Start { offset: name.start(), name: name.as_str().to_owned(), is_group })
        .collect()
}

/// In JavaScript a test is a call with a title: `it("…")`, `test.each(…)("…")` or a wrapper of one.
fn calls(text: &str) -> Vec<Start> {
    let title = regex!(
        r#"^\(\s*(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`([^`]*)`)\s*,\s*(?<callback>async\b|function\b|\([^()]*\)\s*=>)?"#
    );
    let mut starts = Vec::new();
    for found in regex!(r"(?m)^[ \t]*(?:await +)?([A-Za-z_]\w*)[.(]").captures_iter(text) {
        let Some(callee) = found.get(1) else { continue };
        let is_group = regex!("^(?:[xf]?describe|suite|context)").is_match(callee.as_str());
        let is_known = regex!(r"^(?:[xf]?it|test|specify|Deno|(?:it|test)[A-Z]\w*|\w+Test)$")
            .is_match(callee.as_str());
        let (mut rest, mut modifiers) = (&text[callee.end()..], Vec::new());
        while let Some(modifier) =
            regex!(r"^\s*\.(\w+)").captures(rest).filter(|_| is_known || is_group)
        {
            rest = &rest[modifier.get_match().end()..];
            modifiers.extend(modifier.get(1).map(|name| name.as_str()));
            if modifiers
                .last()
                .is_some_and(|name| ["each", "for", "skipIf", "runIf", "prop"].contains(name))
            {
                rest = after_argument(rest);
            }
        }
        let Some(title) = title.captures(rest) else { continue };
        let is_hook = |name: &&str| regex!("^(?:before|after|step$|on$)").is_match(name);
        let is_case = is_known || title.name("callback").is_some();
        if (is_case || is_group) && !is_hook(&callee.as_str()) && !modifiers.iter().any(is_hook) {
            let name = title.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
            let is_group = is_group || modifiers.contains(&"describe");
            starts.push(Start { offset: callee.start(), name: name.replace('\\', ""), is_group });
        }
    }
    starts
}

/// What follows the `(…)` or the template that `text` starts with.
fn after_argument(text: &str) -> &str {
    if let Some(table) = text.strip_prefix('`') {
        return table.split_once('`').map_or("", |(_, rest)| rest);
    }
    let mut depth = 0;
    for token in regex!(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[()]"#).find_iter(text) {
        match token.as_str() {
            "(" => depth += 1,
            ")" if depth <= 1 => return &text[token.end()..],
            ")" => depth -= 1,
            _ => {}
        }
    }
    ""
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn with_ends(text: &str, mut starts: Vec<Start>) -> Vec<Shape> {
    starts.sort_by_key(|start| start.offset);
    let (source, lines) = (Source::new("", text), Vec::from_iter(text.split('\n')));
    let firsts: Vec<usize> = starts.iter().map(|start| source.line_of(start.offset) - 1).collect();
    let shapes = starts.into_iter().enumerate().map(|(position, Start { name, is_group, .. })| {
        let first = firsts[position];
        let mut later = firsts[position + 1..].iter().copied().filter(|line| *line > first);
        let bound = later.find(|line| indent(lines[*line]) <= indent(lines[first]));
        let last = last_line(&lines[..bound.unwrap_or(lines.len())], first);
        Shape { name, lines: first..=last, is_group }
    });
    shapes.collect()
}

/// The last line of the block that starts at `first`, by its indentation.
fn last_line(lines: &[&str], first: usize) -> usize {
    let toggles_raw_text = |line: &str| {
        let is_comment = regex!(r"^\s*(?://|#)").is_match(line);
        !is_comment
            && ["`", "\"\"\"", "\'\'\'"].iter().any(|quote| line.matches(quote).count() % 2 == 1)
    };
    let (mut last, mut is_in_raw_text) = (first, toggles_raw_text(lines[first]));
    for (number, line) in lines.iter().enumerate().skip(first + 1) {
        let (text, was_in_raw_text) = (line.trim(), is_in_raw_text);
        is_in_raw_text ^= toggles_raw_text(line);
        let is_inside = was_in_raw_text || indent(line) > indent(lines[first]);
        if text.is_empty() || !is_inside && text.starts_with('#') {
            continue;
        }
        if !is_inside
            && (indent(line) < indent(lines[first]) || !text.starts_with(['{', '}', ')', ']']))
        {
            break;
        }
        last = number;
        if !is_inside && !text.ends_with(['{', '(', '[', ':', ',', '>']) {
            break;
        }
    }
    last
}
