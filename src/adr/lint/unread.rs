//! Reports what may be a record and was not read as one.

use crate::adr::log::Log;
use crate::config::FILE_NAME;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::format::count;
use crate::workspace::path;

pub fn check(log: &Log) -> Vec<Finding> {
    let found = &log.found;
    let mut findings = Vec::new();
    let files = log.documents().filter_map(|file| Some((&file.path, file.unreadable.as_ref()?)));
    for (path, cause) in files.chain(log.obstacles().map(|(path, cause)| (path, cause))) {
        let hint = "nothing in it was checked; make it readable, with records as UTF-8 text";
        findings.push(rules::UNREADABLE.finding(cause).at(path, None).hint(hint));
    }
    for file in found.passed_over.iter().filter(|one| one.is_doubtful && log.covers(&one.path)) {
        let finding =
            rules::PASSED_OVER.finding(format!("this is not taken for a record: {}", file.why));
        findings.push(finding.at(&file.path, None));
    }
    findings.extend(unread_folders(log));
    findings
}

pub fn unread_folders(log: &Log) -> Vec<Finding> {
    let found = &log.found;
    let mut findings = Vec::new();
    for (folder, number) in found.mostly_unread.iter().filter(|(folder, _)| log.covers(folder)) {
        let message = format!(
            "most of this folder is not taken for records: {} passed over",
            count(number, "document")
        );
        let hint = format!(
            "`--verbose` names each, with the reason; `adr.dirs`, `adr.headings` and `adr.statuses` \
             in {FILE_NAME} can say how the records are written"
        );
        let finding = rules::UNREAD_FOLDER.finding(message);
        findings.push(finding.at(path::or_dot(folder), None).hint(hint));
    }
    for written in found.absent.iter().filter(|_| log.scope.is_empty()) {
        let finding =
            rules::UNREAD_FOLDER.finding(format!("`{written}` in `adr.dirs` matches no folder"));
        let hint = "write it from the project's root, and check that git does not ignore it";
        findings.push(finding.at(FILE_NAME, None).about(written).hint(hint));
    }
    findings
}
