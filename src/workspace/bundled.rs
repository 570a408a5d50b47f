//! The bundled `workflows/` and `templates/`, compiled into the program. A project's own file of
//! the same name overrides a bundled one.

use crate::text::Source;
use crate::text::encoding::with_lf;

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../", $path)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "templates/spec-driven/schema.yaml",
    "templates/spec-driven/templates/design.md",
    "templates/spec-driven/templates/proposal.md",
    "templates/spec-driven/templates/spec.md",
    "templates/spec-driven/templates/tasks.md",
    "templates/specloom/changelog.md.j2",
    "templates/specloom/collisions.md.j2",
    "templates/specloom/diff.md.j2",
    "templates/specloom/diff.txt.j2",
    "templates/specloom/digest.md.j2",
    "templates/specloom/draft.md.j2",
    "templates/specloom/impact.md.j2",
    "templates/specloom/index.md.j2",
    "templates/specloom/lists.md.j2",
    "templates/specloom/propose.yaml.j2",
    "templates/specloom/status.md.j2",
    "templates/specloom/why.md.j2",
    "workflows/adr-rules.yaml",
    "workflows/adr.yaml",
    "workflows/apply-task.yaml",
    "workflows/apply.yaml",
    "workflows/archive-all.yaml",
    "workflows/archive.yaml",
    "workflows/ask.yaml",
    "workflows/changelog.yaml",
    "workflows/check-draft.yaml",
    "workflows/check.yaml",
    "workflows/collisions.yaml",
    "workflows/decisions.yaml",
    "workflows/diff.yaml",
    "workflows/digest.yaml",
    "workflows/drift.yaml",
    "workflows/drop-scenario.yaml",
    "workflows/impact.yaml",
    "workflows/index.yaml",
    "workflows/mend.yaml",
    "workflows/new.yaml",
    "workflows/rename.yaml",
    "workflows/review.yaml",
    "workflows/status.yaml",
    "workflows/trace.yaml",
    "workflows/unarchive.yaml",
    "workflows/why.yaml",
];

/// What messages put before a bundled file's path, to tell it from one of the project's.
const BUNDLED_PREFIX: &str = "<bundled>/";

pub fn bundled(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(known, _)| *known == path).map(|(_, text)| *text)
}

pub fn bundled_source(path: &str) -> Option<Source> {
    bundled(path).map(|text| Source::new(format!("{BUNDLED_PREFIX}{path}"), with_lf(text)))
}

/// The paths of the bundled files below `folder`, relative to it.
pub fn bundled_below(folder: &str) -> impl Iterator<Item = String> {
    FILES.iter().filter_map(move |(path, _)| super::path::below(folder, path)).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use crate::workspace::ProjectFs;

    #[test]
    fn every_file_of_the_two_folders_is_bundled() {
        let repository = ProjectFs::open(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap();
        for folder in ["templates", "workflows"] {
            assert_eq!(
                super::bundled_below(folder).collect::<Vec<_>>(),
                repository.files_below(folder).unwrap()
            );
        }
    }
}
