//! The targets of `scripts/fuzz`. Each takes any bytes, and panics if a parser breaks a promise.

use crate::adr;
use crate::agent;
use crate::llm;
use crate::openspec;

type Target = fn(&[u8]);

/// Each has its seeds and its dictionary under this name in `fuzz/`.
pub const TARGETS: [(&str, Target); 6] = [
    ("action-input", agent::fuzz::action_input),
    ("adr", adr::fuzz::record),
    ("delta", openspec::fuzz::delta),
    ("react", agent::fuzz::react),
    ("spec", openspec::fuzz::spec),
    ("stream", llm::fuzz::stream),
];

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
