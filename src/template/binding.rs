//! `let`: named values, each worked out when a template first needs it.

use std::collections::HashMap;
use std::sync::Mutex;

use minijinja::Value;

use super::{Data, Uses};
use crate::storage::lock;

/// One entry of a `let`.
#[derive(Debug)]
pub struct Binding {
    pub name: String,
    pub data: Data,
    pub uses: Uses,
}

/// The values of bindings that have been worked out. One that read a file is never kept, since a
/// step may write that file, and a receipt must see the read.
#[derive(Default)]
pub struct KnownValues(Mutex<HashMap<usize, Value>>);

impl Binding {
    /// Whether it has one value for every item and round of its step.
    pub(super) fn is_constant(&self) -> bool {
        !self.uses.item && !self.uses.previous
    }

    /// Tells it from a binding of the same name in another step.
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl KnownValues {
    pub(super) fn get(&self, binding: &Binding) -> Option<Value> {
        lock(&self.0).get(&binding.address()).cloned()
    }

    pub(super) fn keep(&self, binding: &Binding, value: Value) {
        lock(&self.0).insert(binding.address(), value);
    }
}
