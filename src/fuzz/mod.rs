//! The targets of `scripts/fuzz`. Each takes any bytes, and panics if a parser breaks a promise.

use crate::adr;
use crate::agent;
use crate::llm;
use crate::openspec;
use crate::redact;
use crate::serve;
use crate::trace;
use crate::workspace;

type Target = fn(&[u8]);

/// Each has its seeds and its dictionary under this name in `fuzz/`.
pub const TARGETS: [(&str, Target); 9] = [
    ("action-input", agent::fuzz::action_input),
    ("adr", adr::fuzz::record),
    ("delta", openspec::fuzz::delta),
    ("links", trace::fuzz::links),
    ("merge", openspec::merge_by_section::fuzz::merge),
    ("react", agent::fuzz::react),
    ("small", small),
    ("spec", openspec::fuzz::spec),
    ("stream", llm::fuzz::stream),
];

/// The parsers that are too small for a target each.
fn small(input: &[u8]) {
    redact::fuzz::search(input);
    serve::reader::fuzz::markdown(input);
    workspace::git::fuzz::files(input);
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::TARGETS;

    #[test]
    fn every_target_holds_on_its_seeds() {
        for (name, target) in TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
            let seeds: Vec<_> = fs::read_dir(folder).unwrap().collect();
            assert!(!seeds.is_empty(), "{name} has no seeds");
            seeds.into_iter().for_each(|seed| target(&fs::read(seed.unwrap().path()).unwrap()));
        }
    }
}
