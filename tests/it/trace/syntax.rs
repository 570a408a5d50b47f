//! `code.search` and `code.rewrite`.

use serde_json::json;

use super::*;

#[test]
fn a_pattern_matches_code_in_each_language_and_no_comment() {
    for (path, text, pattern) in [
        ("a.rs", "// f(1).unwrap()\nfn a() { f(2).unwrap(); }", "f($N).unwrap()"),
        ("a.py", "# print(1)\nprint( 2 )", "print($N)"),
        ("a.ts", "// console.log(1)\nconsole.log(2);", "console.log($N)"),
        ("a.jsx", "const s = 'eval(1)';\neval(2, 3, 4);", "eval($N, $$$REST)"),
        ("a.go", "package a // fmt.Println(1)\nfunc a() { fmt.Println(2) }", "fmt.Println($N)"),
    ] {
        let found = Project::new()
            .file(path, text)
            .call("code.search", json!({"pattern": pattern}))
            .exits(0)
            .json();
        assert_eq!(
            (&found[0]["line"], &found[0]["captures"]["N"], &found[1]),
            (&json!(2), &json!("2"), &Value::Null),
            "{path}"
        );
    }
}

#[test]
fn a_rewrite_is_previewed_made_and_undone() {
    let project = library();
    project.write("src/a.py", "x = old(1, 2)\r\n");
    let line = "tools call code.rewrite pattern=old($$$A) replacement=new($$$A)";
    project.run(&format!("{line} --dry-run")).exits(0);
    assert_eq!(project.read("src/a.py"), "x = old(1, 2)\r\n");
    project.run(line).exits(0);
    assert_eq!(project.read("src/a.py"), "x = new(1, 2)\r\n");
    project.run("runs undo last").exits(0);
    assert_eq!(project.read("src/a.py"), "x = old(1, 2)\r\n");
}

#[test]
fn a_rewrite_that_cannot_work_changes_nothing() {
    let project = library().file("src/a.py", "old(1)");
    for (pattern, replacement, code, says) in [
        ("old($A)", "new($A", 3, "no longer parse"),
        ("old($A)", "new($B)", 2, "does not capture"),
        ("old(((", "x", 2, "is not"),
    ] {
        project
            .call("code.rewrite", json!({"pattern": pattern, "replacement": replacement}))
            .exits(code)
            .says(says);
    }
    assert_eq!(project.read("src/a.py").trim(), "old(1)");
}

#[test]
fn a_rewrite_keeps_captured_text_as_it_is_and_leaves_no_block_empty() {
    let project = library();
    project.write("src/a.py", "def f():\n    old(1, \"\"\"a\n b\"\"\")\n");
    project
        .call("code.rewrite", json!({"pattern": "old($$$A)", "replacement": "log()\nnew(0, $$$A)"}))
        .exits(0);
    assert_eq!(project.read("src/a.py"), "def f():\n    log()\n    new(0, 1, \"\"\"a\n b\"\"\")\n");
    let emptying = json!({"pattern": "return start + 7", "replacement": "", "language": "python"});
    project.call("code.rewrite", emptying).exits(3).says("no longer parse");
}
