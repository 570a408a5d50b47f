//! `code.symbols`, and code cut by its definitions.
#![cfg(feature = "symbols")]

use serde_json::json;

use super::{field, search};
use crate::support::Project;

const RUST: &str = "const MAX: u8 = 3;\nstruct Desk<T>(T);\n\
    impl<T> Lend for &Desk<T> {\n    /// Hands it over.\n    #[inline]\n    fn lend() {\n        \
    let x = 1;\n    }\n}\nmod fees { pub fn late() {} }\n";

fn symbols(path: &str, text: &str) -> Vec<String> {
    let found = Project::new().file(path, text).run("tools call code.symbols").exits(0).json();
    let lines = found.as_array().unwrap().iter().map(|one| {
        let parent = one["parent"].as_str().map(|parent| format!("{parent}.")).unwrap_or_default();
        format!("{} {parent}{}", one["kind"], one["name"]).replace('"', "")
    });
    lines.collect()
}

#[test]
fn each_language_gives_its_definitions() {
    assert_eq!(
        symbols("a.rs", RUST),
        ["constant MAX", "struct Desk", "method Desk.lend", "module fees", "function fees.late"]
    );
    assert_eq!(
        symbols(
            "a.py",
            "MAX = 3\nclass Desk:\n    size = 1\n    @cache\n    async def lend(self):\n        x \
             = 1\n        def inner(): pass\n"
        ),
        ["variable MAX", "class Desk", "method Desk.lend", "function lend.inner"]
    );
    assert_eq!(
        symbols(
            "a.ts",
            "export interface Tool { use(): void }\ntype Id = string;\nenum Size { S }\n\
             export const MAX = 3;\nexport class Desk { lend = () => { const x = 1; }; take() {} \
             }\n"
        ),
        [
            "interface Tool",
            "method Tool.use",
            "type Id",
            "enum Size",
            "constant MAX",
            "class Desk",
            "method Desk.lend",
            "method Desk.take"
        ]
    );
    assert_eq!(
        symbols(
            "a.jsx",
            "let open = 0;\nconst Page = () => <p/>;\nfunction* ids() {}\nclass Desk { #lend() {} }\n"
        ),
        ["variable open", "function Page", "function ids", "class Desk", "method Desk.#lend"]
    );
    assert_eq!(
        symbols(
            "a.go",
            "package a\nconst A, B = 1, 2\ntype Desk struct{}\n\
             func (d *Desk) Lend() { var x int }\nfunc New() {}\n"
        ),
        ["constant A", "constant B", "struct Desk", "method Desk.Lend", "function New"]
    );
    assert_eq!(symbols("a.tsx", "function Page() { return <p/>; }\n"), ["function Page"]);
}

#[test]
fn a_definition_is_found_by_name_beside_broken_and_deep_files() {
    let deep = format!("late = {}1{}", "[".repeat(20_000), "]".repeat(20_000));
    let project =
        Project::new().file("a.rs", RUST).file("b.py", "def lend(:::").file("c.js", &deep);
    let found = project.run("tools call code.symbols name=l* kind=method").exits(0).json();
    let lend = json!({
        "path": "a.rs",
        "line": 6,
        "end_line": 8,
        "name": "lend",
        "kind": "method",
        "parent": "Desk",
    });
    assert_eq!(found, json!([lend]));
    let hits = search(&project, "hands");
    assert!(field(&hits, "text")[0].starts_with("    /// Hands") && hits[0]["line"] == 4);
}

#[test]
fn names_are_found_in_assignments_and_patterns() {
    assert_eq!(
        symbols("a.js", "exports.lend = () => {};\nconst { a, b } = c;\nd.e = 1;\n"),
        ["function lend", "constant a", "constant b"]
    );
    assert_eq!(
        symbols("a.py", "type Id = int\na, b = 1, 2\n"),
        ["type Id", "variable a", "variable b"]
    );
    assert_eq!(symbols("a.rs", "trait T { type X; }"), ["trait T", "type T.X"]);
}
