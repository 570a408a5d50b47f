//! For the fuzzer: properties that must hold for any configuration file and ignore file.

use super::{IgnoreFile, Wildmatch, config_file};

pub fn files(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    configuration(&text);
    patterns(input);
    let escaped: Vec<u8> = text.bytes().flat_map(|byte| [b'\\', byte]).collect();
    assert!(Wildmatch::new(&escaped, false).is_some_and(|glob| glob.matches(&text)));
}

fn configuration(text: &str) {
    assert!(config_file::parse(text).iter().all(|entry| entry.key.contains('.')));
    let quoted = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let entries = config_file::parse(&format!("[Core]\nName = \"{quoted}\" # why\n"));
    assert_eq!(entries, [config_file::Entry { key: "core.name".into(), value: text.into() }]);
}

/// The last line that matches decides, whatever stands above it.
fn patterns(lines: &[u8]) {
    for ignore_case in [false, true] {
        let parse =
            |before: &[u8], after: &[u8]| IgnoreFile::parse(&[before, after].concat(), ignore_case);
        let (alone, ignoring, keeping) =
            (parse(lines, b""), parse(lines, b"\n*"), parse(lines, b"\n!*"));
        for path in ["a", "docs/Plan 1.md", "src/a/b/é.rs"] {
            assert_eq!(ignoring.verdict(path, &|| false), Some(true));
            assert_eq!(keeping.verdict(path, &|| false), Some(false));
            // Only a pattern for folders tells a file from a folder, and it matches more.
            let [file, folder] = [false, true].map(|is_folder| alone.verdict(path, &|| is_folder));
            assert!(file.is_none() || folder.is_some());
        }
    }
}
