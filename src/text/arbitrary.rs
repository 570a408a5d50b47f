//! Random texts for property tests.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::Strategy;
use proptest::sample::select;

/// Texts made of `count` of the `pieces`. A failing one shrinks to fewer pieces, and earlier ones.
pub fn joined(pieces: &[&str], count: Range<usize>) -> impl Strategy<Value = String> + use<> {
    let pieces: Vec<String> = pieces.iter().map(|piece| (*piece).to_owned()).collect();
    vec(select(pieces), count).prop_map(|chosen| chosen.concat())
}
