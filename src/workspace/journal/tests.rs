//! Recovery from each state that a crash and then a person can leave. `engine/fault_tests.rs` injects
//! faults at every stage of a commit.

use super::*;

const OLD: [Option<&str>; 4] = [Some("old a"), None, Some("old c"), Some("old d")];
const NEW: [Option<&str>; 4] = [Some("new a"), Some("new b"), None, Some("new d")];
const PATHS: [&str; 4] = ["a", "new/b", "c", "d"];

fn changes() -> Vec<FileChange> {
    let content = |text: Option<&str>| text.map(|text| text.as_bytes().into());
    let change = |index: usize| FileChange {
        path: PATHS[index].into(),
        before: content(OLD[index]),
        after: content(NEW[index]),
        mode_of: PATHS[index].into(),
    };
    (0..4).map(change).collect()
}

fn project() -> (tempfile::TempDir, ProjectFs) {
    let folder = tempfile::tempdir().unwrap();
    let disk = ProjectFs::open(folder.path()).unwrap();
    reset(&disk);
    disk.dir.create_dir(".git").and_then(|()| disk.dir.write(".git/HEAD", "main")).unwrap();
    (folder, disk)
}

/// Like `git reset --hard`, this leaves new files.
fn reset(disk: &ProjectFs) {
    for (path, text) in PATHS.into_iter().zip(OLD) {
        text.iter().for_each(|text| disk.dir.write(path, text).unwrap());
    }
}

/// The files are swapped in the order `new/b`, `a`, `c`, `d`.
fn crashed_after(swaps: usize) -> (tempfile::TempDir, ProjectFs) {
    let (folder, disk) = project();
    let journal = Journal::open(&disk).unwrap();
    let record = StoreFile { path: format!("{:032}.json", 0).into(), text: "done".into() };
    let epilogue = Epilogue { records: vec![record], finishes: None };
    let manifest = journal.stage(&changes(), &mut BTreeSet::new(), &epilogue).unwrap();
    manifest.slots(&disk)[..swaps].iter().for_each(|slot| slot.swap().unwrap());
    drop(journal);
    (folder, disk)
}

fn commit(disk: &ProjectFs, changes: &[FileChange]) -> Result<(), Error> {
    Journal::open(disk)?.commit_files(changes)
}

#[track_caller]
fn assert_holds(disk: &ProjectFs, expected: [Option<&str>; 4]) {
    let found = PATHS.map(|path| disk.dir.read_to_string(path).ok());
    assert_eq!(found.each_ref().map(Option::as_deref), expected);
    assert!(!disk.dir.exists(FOLDER));
}

fn is_recorded(disk: &ProjectFs) -> bool {
    disk.dir.exists(format!("{:032}.json", 0))
}

fn assert_completed(disk: &ProjectFs) {
    let recovery = recover(disk).unwrap();
    assert!(recovery.has_completed_commit && recovery.problems.is_empty(), "{recovery:?}");
}

#[test]
fn a_commit_that_has_replaced_a_file_is_completed_with_its_records() {
    for swaps in 2..=4 {
        let (_folder, disk) = crashed_after(swaps);
        assert_completed(&disk);
        assert_holds(&disk, NEW);
        assert!(is_recorded(&disk));
    }
}

#[test]
fn a_commit_is_dropped_once_the_tree_has_been_put_back() {
    for (swaps, is_cleaned) in (0..=4).flat_map(|swaps| [(swaps, false), (swaps, true)]) {
        let (_folder, disk) = crashed_after(swaps);
        reset(&disk);
        if is_cleaned {
            let _ = disk.dir.remove_dir_all("new");
        }
        let notes = recover(&disk).unwrap().problems;
        assert!(notes.len() == 1 && notes[0].contains("dropped"), "{swaps}: {notes:?}");
        assert_holds(&disk, OLD);
        assert!(!is_recorded(&disk) && !disk.dir.exists("new") && !disk.dir.exists(KEPT));
    }
}

#[test]
fn an_edit_after_the_crash_stays_and_the_rest_is_undone() {
    let (_folder, disk) = crashed_after(3);
    disk.dir.write("d", "typed d").unwrap();
    assert!(recover(&disk).unwrap().problems[0].contains("dropped"));
    assert_holds(&disk, [OLD[0], None, OLD[2], Some("typed d")]);

    let (_folder, disk) = crashed_after(3);
    disk.dir.write("a", "typed a").unwrap();
    assert!(recover(&disk).unwrap().problems[1].contains(".specloom/kept/1-files"));
    assert_holds(&disk, [Some("typed a"), None, OLD[2], OLD[3]]);
    assert_eq!(disk.dir.read_to_string(".specloom/kept/1-files/a").unwrap(), "old a");
}

#[test]
fn an_edit_of_a_finished_commit_undoes_nothing() {
    let (_folder, disk) = crashed_after(4);
    disk.dir.write("a", "typed a").unwrap();
    assert_completed(&disk);
    assert_holds(&disk, [Some("typed a"), NEW[1], None, NEW[3]]);
}

#[test]
fn deleted_files_come_back_when_only_the_new_ones_were_cleaned_away() {
    let (_folder, disk) = crashed_after(3);
    disk.dir.remove_dir_all("new").unwrap();
    assert_eq!(recover(&disk).unwrap().problems.len(), 1);
    assert_holds(&disk, OLD);
}

#[test]
fn no_file_is_brought_into_the_tree_of_another_branch() {
    let (_folder, disk) = crashed_after(3);
    disk.dir.remove_dir_all("new").unwrap();
    disk.dir.write("a", "their a").unwrap();
    disk.dir.write(".git/HEAD", "theirs").unwrap();
    recover(&disk).unwrap();
    assert_holds(&disk, [Some("their a"), None, None, OLD[3]]);
    assert_eq!(disk.dir.read_to_string(".specloom/kept/1-files/c").unwrap(), "old c");
}

#[test]
fn an_edit_that_was_displaced_just_before_the_crash_comes_back() {
    let (_folder, disk) = crashed_after(4);
    disk.dir.write(format!("{FOLDER}/3"), "typed d").unwrap();
    recover(&disk).unwrap();
    assert_holds(&disk, [OLD[0], None, OLD[2], Some("typed d")]);
}

#[test]
fn a_file_that_was_edited_made_or_removed_stops_the_commit() {
    for (index, now) in [(0, Some("x")), (1, Some("x")), (2, Some("x")), (2, None), (3, None)] {
        let (_folder, disk) = project();
        match now {
            Some(text) => {
                disk.dir.create_dir("new").and_then(|()| disk.dir.write(PATHS[index], text))
            }
            None => disk.dir.remove_file(PATHS[index]),
        }
        .unwrap();
        let refusal = commit(&disk, &changes());
        assert!(matches!(refusal, Err(Error::ChangedMeanwhile(path)) if path == PATHS[index]));
        let mut expected = OLD;
        expected[index] = now;
        assert_holds(&disk, expected);
    }
}

#[test]
fn a_failure_midway_is_undone() {
    let (_folder, disk) = project();
    let mut changes = changes();
    changes[3].path = "c/under-a-file".into();
    changes[3].before = None;
    assert!(commit(&disk, &changes).is_err());
    assert_holds(&disk, OLD);
    assert!(!disk.dir.exists("new"));
}

/// A journal as release 0.1.0 wrote it, which had placed so many files.
fn version_1(placed: usize) -> (tempfile::TempDir, ProjectFs) {
    let (folder, disk) = project();
    disk.dir.create_dir_all(FOLDER).unwrap();
    let mut files = Vec::new();
    for (index, FileChange { path, before, after, .. }) in changes().into_iter().enumerate() {
        files.push(
            serde_json::json!({"path": path, "before": hex(&before), "delete": after.is_none()}),
        );
        let slot = format!("{FOLDER}/{index}");
        match (after, index < placed) {
            (Some(bytes), false) => disk.dir.write(slot, bytes).unwrap(),
            (Some(bytes), true) => {
                disk.dir.create_dir_all("new").and_then(|()| disk.dir.write(path, bytes)).unwrap();
            }
            (None, true) => disk.dir.remove_file(path).unwrap(),
            (None, false) => {}
        }
    }
    let manifest = serde_json::json!({"version": 1, "files": files, "prune": []});
    disk.dir.write(MANIFEST, manifest.to_string()).unwrap();
    (folder, disk)
}

#[test]
fn a_journal_of_version_1_is_completed_or_left_whole() {
    for placed in 0..=4 {
        let (_folder, disk) = version_1(placed);
        assert_completed(&disk);
        assert_holds(&disk, NEW);
    }
    let (_folder, disk) = version_1(3);
    reset(&disk);
    disk.dir.remove_dir_all("new").unwrap();
    assert!(recover(&disk).unwrap().problems[0].contains("dropped"));
    assert_holds(&disk, OLD);

    // Only its time shows that the deleted file has been put back.
    let (folder, disk) = version_1(0);
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(5);
    std::fs::File::options()
        .write(true)
        .open(folder.path().join("c"))
        .unwrap()
        .set_modified(later)
        .unwrap();
    assert!(recover(&disk).unwrap().problems[0].contains("dropped"));
    assert_holds(&disk, OLD);

    let (_folder, disk) = version_1(1);
    disk.dir.write("d", "typed d").unwrap();
    assert!(recover(&disk).unwrap().problems[0].contains(".specloom/kept/1-journal"));
    assert_holds(&disk, [NEW[0], None, OLD[2], Some("typed d")]);
}

#[test]
fn a_damaged_or_newer_manifest_writes_nothing() {
    let (_folder, disk) = crashed_after(0);
    disk.dir.write(MANIFEST, r#"{"version": 3}"#).unwrap();
    assert!(matches!(recover(&disk), Err(Error::NewerJournal(_))));
    assert!(disk.dir.exists(format!("{FOLDER}/0")));
    let foreign = r#"{"version": 2, "files": [], "records": [{"path": "a", "text": "x"}]}"#;
    disk.dir.write(MANIFEST, foreign).unwrap();
    assert!(recover(&disk).unwrap().problems[0].contains("damaged"));
    assert_holds(&disk, OLD);
}

#[test]
fn recovery_sees_the_disk_whatever_the_run_reads() {
    let (_folder, disk) = crashed_after(2);
    let disk = disk.with_overlay([(MANIFEST.to_owned(), None)]).unwrap();
    recover(&disk).unwrap();
    assert_holds(&disk, NEW);
}
