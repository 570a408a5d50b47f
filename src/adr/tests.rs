//! Reading and editing whole records, in each style.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use similar::{ChangeTag, TextDiff};

use super::Status;
use super::change::{restated, superseded, superseding};
use super::draft::Draft;
use super::name::Name;
use super::record::Record;
use super::vocabulary::Role;

const PATH: &str = "adr/0001-use-queues.md";
/// The head of an accepted record; the same once superseded by record 2; the same as its successor.
const STYLES: [[&str; 3]; 13] = [
    [
        "---\nstatus: accepted # or not\n---\n# T\n",
        "---\nstatus: superseded by @ # or not\n---\n# T\n",
        "---\nstatus: accepted # or not\n---\n# T\n\nSupersedes @\n",
    ],
    [
        "---\nstatus: 'accepted'\nsupersedes: []\n---\n",
        "---\nstatus: 'superseded by @'\nsupersedes: []\n---\n",
        "---\nstatus: 'accepted'\nsupersedes: [\"@\"]\n---\n",
    ],
    [
        "---\nstatus: {accepted}\nsupersedes:\n  - 9\n---\n",
        "---\nstatus: superseded by @\nsupersedes:\n  - 9\n---\n",
        "---\nstatus: {accepted}\nsupersedes:\n  - \"@\"\n  - 9\n---\n",
    ],
    [
        "status: accepted\nby: me\n---\n# T\n",
        "status: superseded by @\nby: me\n---\n# T\n",
        "status: accepted\nby: me\n---\n# T\n\nSupersedes @\n",
    ],
    [
        "# T\n\n## Status\n\n✅ Accepted\n\nAmended by 7\n",
        "# T\n\n## Status\n\nSuperseded by @\n\nAmended by 7\n",
        "# T\n\n## Status\n\n✅ Accepted\n\nAmended by 7\n\nSupersedes @\n",
    ],
    [
        "T\n===\n\nStatus\n---\nACCEPTED\n",
        "T\n===\n\nStatus\n---\nSUPERSEDED by @\n",
        "T\n===\n\nStatus\n---\nACCEPTED\n\nSupersedes @\n",
    ],
    [
        "# T\n\n- **Status:** Aceito\n",
        "# T\n\n- **Status:** Superseded by @\n",
        "# T\n\n- **Status:** Aceito\n- **Supersedes:** @\n",
    ],
    [
        "# T\n\nStatus: **Accepted** (2024-01-02)\n",
        "# T\n\nStatus: **Superseded by @** (2024-01-02)\n",
        "# T\n\nStatus: **Accepted** (2024-01-02)\n\nSupersedes: @\n",
    ],
    [
        "# T\n\n* Status: [accepted] <!-- x -->\n",
        "# T\n\n* Status: [superseded by @] <!-- x -->\n",
        "# T\n\n* Status: [accepted] <!-- x -->\n* Supersedes: @\n",
    ],
    [
        "# T\n\n- ステータス: 採用\n",
        "# T\n\n- ステータス: superseded by @\n",
        "# T\n\n- ステータス: 採用\n- Supersedes: @\n",
    ],
    [
        "| | |\n|-|-|\n| **Status** | Approved    |\n| Supersedes | N/A |\n| Superseded by: | N/A |\n",
        "| | |\n|-|-|\n| **Status** | Superseded  |\n| Supersedes | N/A |\n| Superseded by: | @ |\n",
        "| | |\n|-|-|\n| **Status** | Approved    |\n| Supersedes | @ |\n| Superseded by: | N/A |\n",
    ],
    [
        "| Status | Date |\n|-|-|\n| Accepted | x |\n",
        "| Status | Date |\n|-|-|\n| Superseded by @ | x |\n",
        "| Status | Date |\n|-|-|\n| Accepted | x |\n\nSupersedes @\n",
    ],
    [
        "# T\n\n![b](https://b.test/badge/ADR/approved/green/)\n",
        "# T\n\n![b](https://b.test/badge/ADR/superseded/grey/)\n\nSuperseded by @\n",
        "# T\n\n![b](https://b.test/badge/ADR/approved/green/)\n\nSupersedes @\n",
    ],
];
/// The same for AsciiDoc and reStructuredText, each after the ending of its files.
const OTHER_STYLES: [[&str; 4]; 12] = [
    [
        "adoc",
        "= T\n\n== Status\n\n// or not\nAccepted\n",
        "= T\n\n== Status\n\n// or not\nSuperseded by @\n",
        "= T\n\n== Status\n\n// or not\nAccepted\n\nSupersedes @\n",
    ],
    [
        "adoc",
        "= T\n:toc:\n:state-now: accepted\n\n* Status: {state-now}\n",
        "= T\n:toc:\n:state-now: superseded by @\n\n* Status: {state-now}\n",
        "= T\n:toc:\n:state-now: accepted\n\n* Status: {state-now}\n\nSupersedes @\n",
    ],
    [
        "adoc",
        "= T\n\n*Status:* Accepted +\n*Date:* x\n",
        "= T\n\n*Status:* Superseded by @ +\n*Date:* x\n",
        "= T\n\n*Status:* Accepted +\n*Supersedes:* @ +\n*Date:* x\n",
    ],
    [
        "adoc",
        "Title\n=====\n\nStatus:: Accepted\n",
        "Title\n=====\n\nStatus:: Superseded by @\n",
        "Title\n=====\n\nStatus:: Accepted\n\nSupersedes:: @\n",
    ],
    [
        "adoc",
        "= T\n\n[cols=\"1h,3\"]\n|===\nh|Status\n|Accepted\n\n|Date |x\n|===\n",
        "= T\n\n[cols=\"1h,3\"]\n|===\nh|Status\n|Superseded by @\n\n|Date |x\n|===\n",
        "= T\n\n[cols=\"1h,3\"]\n|===\nh|Status\n|Accepted\n\n|Date |x\n|===\n\nSupersedes @\n",
    ],
    [
        "adoc",
        "= T\n\n.Status\nAccepted\n",
        "= T\n\n.Status\nSuperseded by @\n",
        "= T\n\n.Status\nAccepted\n\nSupersedes @\n",
    ],
    [
        "rst",
        "###\n T\n###\n\nStatus\n------\n\n**Accepted** 2024-01-02\n",
        "###\n T\n###\n\nStatus\n------\n\n**Superseded** by @ 2024-01-02\n",
        "###\n T\n###\n\nStatus\n------\n\n**Accepted** 2024-01-02\n\nSupersedes @\n",
    ],
    [
        "rst",
        ".. _t:\n\nT\n===\n\n:Status: Accepted\n:Date: x\n",
        ".. _t:\n\nT\n===\n\n:Status: Superseded by @\n:Date: x\n",
        ".. _t:\n\nT\n===\n\n:Status: Accepted\n:Supersedes: @\n:Date: x\n",
    ],
    [
        "rst",
        "T\n===\n\n+--------+------------+\n| Status | Accepted   |\n+--------+------------+\n",
        "T\n===\n\n+--------+------------+\n| Status | Superseded |\n+--------+------------+\n\nSuperseded by @\n",
        "T\n===\n\n+--------+------------+\n| Status | Accepted   |\n+--------+------------+\n\nSupersedes @\n",
    ],
    [
        "rst",
        "T\n===\n\n.. list-table::\n\n   * - Status\n     - Accepted\n",
        "T\n===\n\n.. list-table::\n\n   * - Status\n     - Superseded by @\n",
        "T\n===\n\n.. list-table::\n\n   * - Status\n     - Accepted\n\nSupersedes @\n",
    ],
    [
        "rst",
        "T\n===\n\n======  ===\nStatus  Accepted\n======  ===\n",
        "T\n===\n\n======  ===\nStatus  Superseded by @\n======  ===\n",
        "T\n===\n\n======  ===\nStatus  Accepted\n======  ===\n\nSupersedes @\n",
    ],
    [
        "rst",
        "T\n===\n\nStatus\n  Accepted\n",
        "T\n===\n\nStatus\n  Superseded by @\n",
        "T\n===\n\nStatus\n  Accepted\n\nSupersedes @\n",
    ],
];
/// Lines that look like metadata and are not, once they are in a section.
const DECOYS: [&str; 9] = [
    "```\nstatus: rejected\n## Status\n\nRejected\n# Code\n```",
    "**Status**: Completed",
    "| STATUS | text |",
    "<!--\n## Status\n\nDraft\n-->",
    "### Status\n\nRejected",
    "Superseded by [x](0009-x.md)",
    "This in part supersedes [x](0009-x.md).",
    "Prosé 設定  ",
    "",
];

fn parse(path: &str, text: &str) -> Record {
    Record::parse(path, text, &Default::default())
}

fn other() -> Record {
    parse("adr/0002-b.md", "# B\n")
}

#[test]
fn each_style_is_read_and_edited_in_its_own_form() {
    let body = format!("\n## Context\n\n{}\n", DECOYS.join("\n\n"));
    for style in STYLES {
        let [before, old, new] =
            style.map(|head| head.replace('@', "[ADR-0002](0002-b.md)") + &body);
        let record = || parse(PATH, &before);
        assert_eq!(record().status(), Some(Status::Accepted), "{before}");
        assert_eq!(superseded(record(), "superseded", &[&other()]).unwrap().document.text, old);
        assert_eq!(superseding(record(), &other()).unwrap().document.text, new);
    }
}

#[test]
fn asciidoc_and_restructured_text_are_edited_in_their_own_form() {
    for [ending, heads @ ..] in OTHER_STYLES {
        let (link, body) = match ending {
            "adoc" => (
                "xref:0002-b.adoc[ADR-0002]",
                "\n[[why]]\n== Context\n\n----\n== Status\n\nRejected\n----\n////\n== Status\nDraft\n////\n",
            ),
            _ => (
                "`ADR-0002 <0002-b.rst>`__",
                "\n.. _why:\n\nContext\n-------\n\nAs in::\n\n  Status\n  ------\n  Rejected\n\n.. Status: Draft\n",
            ),
        };
        let [before, old, new] = heads.map(|head| head.replace('@', link) + body);
        let record = || parse(&format!("adr/0001-a.{ending}"), &before);
        let other = parse(&format!("adr/0002-b.{ending}"), "");
        assert!(record().title().starts_with('T'), "{before}");
        assert_eq!(record().status(), Some(Status::Accepted), "{before}");
        assert_eq!(superseded(record(), "superseded", &[&other]).unwrap().document.text, old);
        assert_eq!(superseding(record(), &other).unwrap().document.text, new);
    }
}

#[test]
fn a_status_that_would_break_a_drawn_table_is_refused() {
    let text = "+--------+-------+\n| Status | Draft |\n+--------+-------+\n";
    assert!(restated(parse("adr/0001-a.rst", text), "accepted", "accepted").is_err());
}

#[test]
fn the_status_is_the_line_that_holds_now() {
    for (section, status) in [
        ("> Say where it stands.\n\nRejected", Status::Rejected),
        ("~~Accepted~~\n\nWithdrawn", Status::Deprecated),
        ("- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", Status::Accepted),
        ("- 2020-01-02 Proposed\n- 2021-01-02 Accepted\n- 2022-01-02 Reverted", Status::Deprecated),
        ("Accepted 2021-01-02\nProposed 2020-01-02", Status::Accepted),
        ("On hold\n\nAccepted parts are listed below.", Status::Other),
        ("**Provisional** *2025-03-18*\n\nImplemented by: 4", Status::Other),
        ("Accepted\n\n> **Note:** This ADR has been withdrawn.", Status::Deprecated),
        ("Accepted\n\nIf this ADR is rejected, we poll.", Status::Accepted),
        ("Accepted\n\nThis ADR is obsolete in part.", Status::Accepted),
        ("Accepted\n\nThe limit was later\nsuperseded by ADR 4.", Status::Accepted),
        ("Accepted\n\n> The limit has been\n> Superseded by ADR 4.", Status::Accepted),
        ("Accepted; the limit was\nsuperseded by ADR 4.", Status::Accepted),
        ("Accepted; the limit was superseded by ADR 4.", Status::Accepted),
        ("Accepted and later superseded by ADR 4", Status::Superseded),
        ("Accepted\nsuperseded by ADR 4", Status::Superseded),
        ("Accepted by the team\nSuperseded by ADR 4", Status::Superseded),
        ("Akzeptiert\n\nErsetzt durch ADR 4", Status::Superseded),
    ] {
        let record = parse(PATH, &format!("# T\n\n## Status\n\n{section}\n\n## Context\n"));
        assert_eq!(record.status(), Some(status), "{section}");
    }
    for (text, status) in [
        ("# [Deprecated] Queues\n", Some(Status::Deprecated)),
        ("# Queues (superseded)\n", Some(Status::Superseded)),
        ("# Deprecated APIs: a policy\n", None),
        ("# T\n\n**Status**\n\nAccepted\n", Some(Status::Accepted)),
        ("# T\n\n## 상태 (Status)\n\n폐기됨\n", Some(Status::Deprecated)),
        ("# T\n\n## État\n\nRejetée\n", Some(Status::Rejected)),
        ("# T\n\n## State\n\nRemoved items are kept in a store.\n", None),
    ] {
        assert_eq!(parse(PATH, text).status(), status, "{text}");
    }
}

#[test]
fn only_what_a_reader_can_follow_is_a_link() {
    for (ending, text, targets) in [
        (
            "md",
            "[a](a\\_b.md) `[b](b)` [![c](c)](<d e>)\n\n    [e](e)\n\n- x\n  ```\n  [f](f)\n  ```\n\n\\[g](g) <!-- [h](h) -->\n\n[i]: i\n",
            &["a_b.md", "d e", "c", "i"][..],
        ),
        (
            "adoc",
            "link:a.pdf[A] xref:b.adoc#x[] <<c.adoc#,C>> <<d>> `link:e[]` \\link:f[]\n// link:g[]\n",
            &["a.pdf", "b.adoc#x", "c.adoc#", "#d"],
        ),
        (
            "rst",
            "`A <a.rst>`_ :doc:`b` `c`_ ```D <d>`_`` :ref:`e`\n\n.. _c: c.rst\n\n.. toctree::\n   :glob:\n\n   f\n   g*\n",
            &["a.rst", "b", "#e", "c.rst", "f"],
        ),
    ] {
        let record = parse(&format!("adr/0001-a.{ending}"), text);
        let found: Vec<&str> = record.document.targets.iter().map(|one| &*one.target).collect();
        assert_eq!(found, targets, "{ending}");
    }
}

#[test]
fn a_status_is_added_where_the_metadata_is() {
    for (before, after) in [
        ("---\na: 1\n---\n# T\n", "---\na: 1\nstatus: rejected\n---\n# T\n"),
        ("---\nstatus:\n---\n", "---\nstatus: rejected\n---\n"),
        ("# T\n\n**Date** : x  \n", "# T\n\n**Date** : x  \n**Status** : Rejected  \n"),
        ("# T\n\n## Context\n", "# T\n\n## Status\n\nRejected\n\n## Context\n"),
        ("# T\n\n## Status\n\n## Context\n", "# T\n\n## Status\n\nRejected\n\n## Context\n"),
    ] {
        let record = parse(PATH, before);
        assert_eq!(record.status(), None, "{before}");
        assert_eq!(restated(record, "rejected", "rejected").unwrap().document.text, after);
    }
}

#[test]
fn the_title_falls_back_on_a_field_and_then_the_slug() {
    for (text, title) in [
        ("---\n# a comment\na: 1\n---\n```\n# code\n```\n# 1. Real\n", "Real"),
        ("## Second level\n\n## Context\n", "Second level"),
        ("---\ntitle: \"ADR-1: Field\"\n---\n## Context\n", "Field"),
        ("| Status | Date |\n|-|-|\n| Draft | x |\n\n## Problem\n", "use queues"),
        ("", "use queues"),
    ] {
        assert_eq!(parse(PATH, text).title(), title, "{text}");
    }
}

#[test]
fn supersession_has_a_direction_and_is_never_partial() {
    for (status, successors, predecessors) in [
        ("Superseded by [The\nlog](4.md)", &["4.md"][..], &[][..]),
        ("Superceded by ADR 4 and ADR-5, see 6", &["ADR 4", "ADR-5"], &[]),
        ("Superseded by [four]\n\n[four]: 4.md", &["4.md"], &[]),
        ("Accepted\n\n> **Superseded by [4](4.md).**", &["4.md"], &[]),
        ("Accepted\n\nSupersedes [4](4.md)\n\nAmends [5](5.md)", &[], &["4.md"]),
        ("Accepted, supersedes 0004", &[], &["0004"]),
        ("Accepted\n\nSupersedes: https://x.test/pull/23", &[], &[]),
        ("Superseded by 2 newer records", &[], &[]),
        ("proposed | partially superseded by [4](4.md)", &[], &[]),
        ("Superseded by [4](4.md) (in part)", &[], &[]),
        ("Rejected (see [4](4.md))", &[], &[]),
    ] {
        let record = parse(PATH, &format!("# T\n\n## Status\n\n{status}\n\n## Context\n"));
        let named = |role| -> Vec<&str> {
            record.named(role).map(|named| named.target.as_deref().unwrap_or(&named.text)).collect()
        };
        assert_eq!(named(Role::SupersededBy), successors, "{status}");
        assert_eq!(named(Role::Supersedes), predecessors, "{status}");
    }
}

#[test]
fn setting_a_status_changes_one_line_and_only_once() {
    let statuses =
        select(vec!["proposed", "rejected", "deprecated", "superseded", "on hold: see #4"]);
    let decoys = vec(select(&DECOYS[..]), 0..6);
    proptest!(|(style in select(&STYLES[..]), decoys in decoys, status in statuses)| {
        let before = format!("{}\n## Context\n\n{}", style[0], decoys.join("\n\n"));
        let record = parse(PATH, &before);
        let line = record.document.line_of(record.field(Role::Status).unwrap().span.start);
        let record = restated(record, status, status).unwrap();
        let after = record.document.text.clone();
        assert_eq!(record.status(), Some(record.dialect().status(status)), "{after}");
        let diff = TextDiff::from_lines(&before, &after);
        let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
        let changed: Vec<_> =
            changes.map(|change| change.old_index().or(change.new_index())).collect();
        assert_eq!(changed, [Some(line - 1); 2], "{after}");
        assert_eq!(restated(record, status, status).unwrap().document.text, after);
    });
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n\n", " ", "\t", "\r", "---\n", "===", "# ", "## ", "Status", "status: ",
    "Date", "date:", ": ", "：", "|", "| ", "\\", "- ", "**", "`", "```", "<!--", "-->", "[",
    "](", ")", "\"", "'", "{", " #", ">", "é", "採用", "İ", "✅", "\u{a0}", "%", "Accepted",
    "Superseded by ", "supersedes: ", "ADR-", "0002", ".md", "2024-01-02", "1/2/24",
    "99999999999999999999", "![](/badge/adr/a/b)", "= ", "== ", "|===\n", "////\n", "//", ":status: ",
    " +", "xref:", "<<", ">>", ".. ", "::\n\n  ", "`_", ":doc:`", "+--+\n", "== ==\n", "~~~", "→",
];

/// A record in some style, or an empty text, with stray pieces of markup in it and after it.
fn damaged_record() -> impl Strategy<Value = String> {
    let heads = STYLES.iter().map(|style| style[0]).chain(OTHER_STYLES.iter().map(|one| one[1]));
    let style = proptest::option::of(select(heads.collect::<Vec<_>>()));
    (style, vec((any::<Index>(), select(PIECES)), 0..20)).prop_map(|(style, insertions)| {
        let mut text = style.unwrap_or_default().to_owned();
        for (place, piece) in insertions {
            text.insert_str(text.floor_char_boundary(place.index(text.len() * 2 + 1)), piece);
        }
        text
    })
}

#[test]
fn no_text_causes_a_panic_and_an_edit_that_succeeds_reads_back() {
    let paths = select(vec![PATH, "adr/0001-a.adoc", "adr/0001-a.rst"]);
    proptest!(ProptestConfig::with_cases(3_000), |(text in damaged_record(), path in paths)| {
        assert_eq!(Name::parse(&text).stem, text);
        assert!(super::date::read(&text, None).is_none_or(|date| date.len() == 10), "{text:?}");
        let record = || parse(path, &text);
        let model = record();
        assert_eq!(model.document.prose.len(), text.len(), "{text:?}");
        assert!(!model.title().is_empty() && !model.metadata().contains_key(""), "{text:?}");
        for template in [None, Some(&model)] {
            let draft =
                Draft { blank: &parse(path, ""), title: "New", date: "2024-01-02", template, newest: &[&model] };
            assert!(draft.write().document.text.contains("New"), "{text:?}");
        }
        if let Ok(edited) = restated(record(), "rejected", "rejected") {
            assert_eq!(edited.status(), Some(Status::Rejected), "{text:?}");
        }
        for edited in
            [superseded(record(), "superseded", &[&other()]), superseding(record(), &other())]
        {
            assert!(
                edited.ok().is_none_or(|edited| edited.document.text.contains("0002")),
                "{text:?}"
            );
        }
    });
}

#[test]
fn a_draft_has_its_own_title_wherever_the_template_keeps_one() {
    for text in ["Title: Old\nStatus: Proposed\n", "---\ntitle: \"Old"] {
        let model = parse(PATH, text);
        let template = Some(&model);
        let draft = Draft {
            blank: &parse(PATH, ""),
            title: "New",
            date: "2024-01-02",
            template,
            newest: &[],
        };
        let written = draft.write().document.text;
        assert!(written.contains("New") && !written.contains("Old"), "{written:?}");
    }
}

#[test]
fn front_matter_that_is_no_mapping_is_given_no_key() {
    let front = "---\nowner:me\n---\n";
    let record = parse(PATH, &format!("{front}\n# T\n"));
    let edited = restated(record, "rejected", "rejected").ok().unwrap();
    assert_eq!(edited.status(), Some(Status::Rejected));
    assert!(edited.document.text.starts_with(front), "{:?}", edited.document.text);
}

#[test]
fn an_edit_that_would_break_the_front_matter_is_refused() {
    let record = parse(PATH, "---\nsome text\nstatus:accepted\n---\n\n# T\n");
    assert!(super::change::is_yaml(&record));
    let edited = restated(record, "on hold: see 4", "on hold: see 4");
    assert!(matches!(edited, Err(super::Error::Refused(why)) if why.contains("by hand")));
}

#[test]
fn only_a_stage_of_the_record_itself_changes_its_status() {
    use Status::*;
    for (status, head) in [
        (Accepted, "## Status\n\nAccepted: 2024-03-01\nReview: 2025-03-01"),
        (Accepted, "## Status\n\nAccepted 2024-03-01\n\nRemoved the cache on 2024-06-01."),
        (Accepted, "## Status\n\n- 2024-03-01: Accepted\n- 2024-06-01: Replaced the diagram"),
        (Accepted, "## Status\n\nAccepted\n\nProposed on 2024-03-01"),
        (Accepted, "## Status\n\nAccepted\n\nSuperseded by ADR-2 for phones only."),
        (Accepted, "Status: Accepted\n\n## Links\n\n- Superseded by [ADR-XXXX](xxxx.md)"),
        (Accepted, "Status: Accepted\n\nThis proposal was rejected in 2019, but we revisit it."),
        (Accepted, "Status: Accepted\n\nThis decision is withdrawn if prices rise."),
        (Accepted, "Status: Accepted\n\nThis ADR was reverted in March and reinstated in May."),
        (
            Deprecated,
            "Status: Accepted\n\nThis ADR was withdrawn in March 2021, as nobody used it.",
        ),
        (Deprecated, "## Status\n\nAccepted\n\nDeprecated on 2022-01-01, see the wiki."),
        (
            Deprecated,
            "| Date | Status |\n|-|-|\n| 2020-01-01 | Accepted |\n| 2021-01-01 | Obsolete |",
        ),
        (Deprecated, "Status: Accepted\n\nThis ADR was overruled in the meantime."),
        (Rejected, "**Date:** 2020-01-01 · **Status:** Rejected"),
    ] {
        let record = Record::parse(PATH, &format!("# T\n\n{head}\n"), &Default::default());
        assert_eq!(record.status(), Some(status), "{head}");
    }
    for (path, text) in [
        ("adr/rejected/0001-a.md", "# T\n"),
        (PATH, "+++\nstatus = \"rejected\"\n+++\n# T\n"),
        ("adr/0001-a.adoc", "= T\n:sdd_status: rejected\n"),
        ("adr/0001-a.rst", "T\n===\n\n| Status: Rejected\n| Date: 2020-01-01\n"),
    ] {
        let record = Record::parse(path, text, &Default::default());
        assert_eq!(record.status(), Some(Rejected), "{text}");
    }
}

#[test]
fn a_new_status_leaves_what_was_true_of_the_old_one() {
    let today = crate::text::date::today();
    let table = "| Date | Status |\n|-|-|\n| 2020-01-01 | Proposed |\n| 2020-02-01 | Accepted |";
    for (before, after) in [
        ("- 2020-02-01 Accepted", format!("- 2020-02-01 Accepted\n- {today}: Deprecated")),
        (table, format!("{table}\n| {today} | Deprecated |")),
        ("Accepted by the board", "Deprecated (was: Accepted by the board)".to_owned()),
    ] {
        let text = |status: &str| format!("# T\n\n## Status\n\n{status}\n\n## Context\n");
        let record = Record::parse(PATH, &text(before), &Default::default());
        let edited = restated(record, "deprecated", "deprecated").unwrap();
        assert_eq!(edited.document.text, text(&after));
    }
}
