//! The test cases and the definitions of one source file.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fingerprint;
use super::shapes::{self, Shape};
use super::terms::{self, Term, Terms, term};
use crate::context::symbols;

/// A glob for the files in which units are looked for.
pub const SOURCES: &str = "**/*.{rs,py,ts,mts,cts,tsx,js,mjs,cjs,jsx,go,java,kt,cs,swift}";

/// How much a word counts, by where it stands.
const IN_NAME: f32 = 3.0;
const IN_GROUP: f32 = 1.5;
const ELSEWHERE: f32 = 1.0;

/// How far above a unit its comments, attributes and decorators are looked for.
const MOST_LINES_ABOVE: usize = 80;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Test,
    Code,
}

/// A test case, or a definition in the code.
pub struct Unit {
    pub kind: Kind,
    pub path: String,
    /// With what encloses it, as in `Desk.lend` or `loans > lasts a week`.
    pub name: String,
    pub own_name: String,
    /// From 1.
    pub line: usize,
    pub end_line: usize,
    /// With the comments above it, and for a type without its methods.
    pub text: String,
    // These two are slow to work out, and many commands need only one.
    fingerprint: OnceLock<String>,
    words: OnceLock<Words>,
}

/// What a unit is ranked by.
pub(super) struct Words {
    pub terms: Vec<(Term, f32)>,
    pub in_name: Vec<Term>,
    /// For a test, the names that it calls or constructs.
    pub calls: Vec<Term>,
}

impl Unit {
    pub fn fingerprint(&self) -> &str {
        self.fingerprint
            .get_or_init(|| fingerprint::of_code(&self.path, &self.text, &self.own_name))
    }

    pub(super) fn words(&self) -> &Words {
        self.words.get_or_init(|| {
            let mut terms = Terms::default();
            terms.add_title(&self.own_name, IN_NAME);
            terms.add(self.name.strip_suffix(&self.own_name).unwrap_or_default(), IN_GROUP);
            terms.add(&self.path, ELSEWHERE);
            terms.add(&self.text, ELSEWHERE);
            let body = if self.kind == Kind::Test { &*self.text } else { "" };
            let names =
                regex!(r"[A-Za-z_][A-Za-z0-9_]{2,}[({]?").find_iter(body).map(|name| name.as_str());
            let called = names
                .filter(|name| name.ends_with(['(', '{']) || name.starts_with(char::is_uppercase));
            let mut calls: Vec<Term> =
                called.map(|name| term(name.trim_end_matches(['(', '{']))).collect();
            calls.sort_unstable();
            calls.dedup();
            let name = regex!(r"([a-z0-9])([A-Z])").replace_all(&self.own_name, "$1 $2");
            Words { terms: terms.into_list(), in_name: terms::of_words(&name), calls }
        })
    }

    pub fn spans(&self, line: usize) -> bool {
        (self.line..=self.end_line).contains(&line)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (self.spans(other.line) || other.spans(self.line)) && self.path == other.path
    }
}

pub fn of(path: &str, text: &str) -> Vec<Unit> {
    let file = File { path, lines: text.split('\n').collect() };
    let tests = shapes::tests(path, text);
    let mut units = Vec::new();
    for (index, case) in tests.iter().enumerate().filter(|(_, shape)| !shape.is_group) {
        let groups = tests[..index].iter().filter(|outer| outer.lines.contains(case.lines.start()));
        let groups: Vec<&str> = groups.map(|group| group.name.as_str()).collect();
        units.push(file.unit(Kind::Test, &groups, case, &[]));
    }
    // Only Rust keeps its tests beside the code.
    if shapes::is_test_path(path) || !units.is_empty() && !path.ends_with(".rs") {
        return units;
    }
    let definitions = definitions(path, text);
    for (index, (parent, shape)) in definitions.iter().enumerate() {
        if tests.iter().any(|test| test.lines.contains(shape.lines.start())) {
            continue;
        }
        let later = definitions[index + 1..].iter().map(|(_, inner)| &inner.lines);
        let inner: Vec<_> = later.take_while(|inner| inner.start() <= shape.lines.end()).collect();
        units.push(file.unit(Kind::Code, &Vec::from_iter(parent.as_deref()), shape, &inner));
    }
    units
}

/// Each with the name of its type or module.
fn definitions(path: &str, text: &str) -> Vec<(Option<String>, Shape)> {
    if regex!(r"\.(?:java|kt|cs|swift)$").is_match(path) {
        let shapes = shapes::definitions(text);
        let parent_of = |index: usize| {
            let is_around = |outer: &&Shape| outer.lines.contains(shapes[index].lines.start());
            shapes[..index].iter().rfind(is_around).map(|outer| outer.name.clone())
        };
        return Vec::from_iter((0..shapes.len()).map(parent_of)).into_iter().zip(shapes).collect();
    }
    let all = symbols::of(path, text);
    let is_tests =
        |one: &&symbols::Symbol| one.kind == symbols::Kind::Module && one.name == "tests";
    let tests: Vec<_> = all.iter().filter(is_tests).map(|one| one.line..=one.end_line).collect();
    let wanted = all.into_iter().filter(|symbol| {
        !symbol.is_local
            && symbol.kind != symbols::Kind::Module
            && !tests.iter().any(|lines| lines.contains(&symbol.line))
    });
    let shapes = wanted.map(|symbol| {
        let lines = symbol.line - 1..=symbol.end_line.max(symbol.line) - 1;
        (symbol.parent, Shape { name: symbol.name, lines, is_group: false })
    });
    shapes.collect()
}

struct File<'a> {
    path: &'a str,
    lines: Vec<&'a str>,
}

impl File<'_> {
    /// `inner` are the lines of definitions within it, which are units of their own.
    fn unit(
        &self,
        kind: Kind,
        outer: &[&str],
        shape: &Shape,
        inner: &[&RangeInclusive<usize>],
    ) -> Unit {
        let (first, last) = (*shape.lines.start(), *shape.lines.end());
        let inner: Vec<_> =
            inner.iter().map(|lines| self.top(*lines.start())..=*lines.end()).collect();
        let own = (self.top(first)..=last)
            .filter(|line| *line == first || !inner.iter().any(|lines| lines.contains(line)));
        let text = Vec::from_iter(own.filter_map(|line| self.lines.get(line).copied())).join("\n");
        let names = Vec::from_iter(outer.iter().copied().chain([shape.name.as_str()]));
        Unit {
            kind,
            path: self.path.to_owned(),
            name: names.join(if kind == Kind::Test { " > " } else { "." }),
            own_name: shape.name.clone(),
            line: first + 1,
            end_line: last + 1,
            fingerprint: OnceLock::new(),
            words: OnceLock::new(),
            text,
        }
    }

    /// The first of the comments, attributes and decorators right above `line`.
    fn top(&self, line: usize) -> usize {
        let is_comment = regex!(r"^\s*(?://|/?\*|#|@|\[[A-Z])");
        let (mut top, mut at, mut unopened) = (line, line.min(self.lines.len()), 0);
        while let Some(above) = at.checked_sub(1).filter(|_| line - at < MOST_LINES_ABOVE) {
            let text = self.lines[above];
            // A decorator may be spread over lines, the last of which only closes it.
            if unopened > 0 || regex!(r"^\s*[\])]+\s*$").is_match(text) {
                unopened += text.matches(')').count() as isize - text.matches('(').count() as isize;
            }
            if unopened <= 0 && !is_comment.is_match(text) {
                break;
            }
            at = above;
            if unopened <= 0 {
                top = at;
            }
        }
        top
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(path: &str, text: &str) -> Vec<String> {
        of(path, text)
            .iter()
            .map(|one| format!("{:?} {} {}-{}", one.kind, one.name, one.line, one.end_line))
            .collect()
    }

    #[test]
    fn each_language_s_tests_are_found_with_their_lines() {
        for (path, text, expected) in [
            (
                "tests/a.py",
                "class TestA:\n    @mark(\n        1,\n    )\n    def test_b(\n        self,\n    ):\n        x = \"\"\"\ntext\n\"\"\"\n\n\ndef helper():\n    pass\n",
                &["Test TestA > test_b 5-10"][..],
            ),
            (
                "a_test.go",
                "func TestA(t *testing.T) {\n\tt.Run(\"b c\", func(t *testing.T) {\n\t\tx()\n\t})\n}\n",
                &["Test TestA 1-5", "Test TestA > b c 2-4"],
            ),
            (
                "a.test.ts",
                "describe('a', () => {\n  beforeEach(() => {});\n  it.each([\n    [f(1)],\n  ])('b %s', (x) => {\n    g();\n  });\n  withDb(\"c\", async () => {});\n  vi.mock('d', () => ({}));\n});\n",
                &["Test a > b %s 3-7", "Test a > c 8-8"],
            ),
            (
                "A.java",
                "class A {\n  @Test\n  @DisplayName(\"x\")\n  public void lends() throws Exception {\n    x();\n  }\n}\n",
                &["Test A > lends 4-6"],
            ),
            (
                "A.kt",
                "class A {\n  @Test fun `lends a tool`() {\n  }\n}\n",
                &["Test A > lends a tool 2-3"],
            ),
            (
                "A.cs",
                "class A\n{\n    [Theory]\n    [InlineData(1)]\n    public async Task Lends(int a)\n    {\n        X();\n    }\n}\n",
                &["Test A > Lends 5-8"],
            ),
            (
                "ATests.swift",
                "final class A: XCTestCase {\n  func testLends() throws {\n  }\n  @Test(\"x\") func returns() {}\n}\n",
                &["Test A > testLends 2-3", "Test A > returns 4-4"],
            ),
            (
                "Desk.java",
                "public class Desk {\n  public int lend(int a) {\n    return a;\n  }\n}\n",
                &["Code Desk 1-5", "Code Desk.lend 2-4"],
            ),
        ] {
            assert_eq!(found(path, text), expected, "{path}");
        }
    }

    #[test]
    #[cfg(feature = "symbols")]
    fn a_rust_file_has_code_and_tests_and_no_helpers() {
        let text = "fn lend() {}\n#[cfg(test)]\nmod tests {\n    fn helper() {}\n    #[tokio::test]\n    async fn lends() {\n    }\n}\n";
        assert_eq!(found("a.rs", text), ["Test lends 6-7", "Code lend 1-1"]);
    }
}
