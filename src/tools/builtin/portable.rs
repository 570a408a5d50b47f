//! What a model is told of files. It must be the same in every clone of a commit, or the clone would
//! find no recorded answer.

use schemars::JsonSchema;
use serde::Serialize;

use crate::workspace::{Author, View};

// A tool's output, with what release 0.1.0 gave where that differs. A doc comment would go into the
// tool's schema.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Portable<T> {
    value: T,
    #[serde(skip)]
    as_on_disk: Option<T>,
}

impl<T: Clone + PartialEq> Portable<T> {
    /// A step gets `as_on_disk` itself, and a model what `make_portable` makes of it.
    pub fn new(view: &View, as_on_disk: T, make_portable: impl FnOnce(&mut T)) -> Self {
        if view.author != Author::Model {
            return Self { value: as_on_disk, as_on_disk: None };
        }
        let mut value = as_on_disk.clone();
        make_portable(&mut value);
        Self { as_on_disk: (as_on_disk != value).then_some(as_on_disk), value }
    }

    pub fn reduce_to_released(&mut self) -> bool {
        self.as_on_disk.take().map(|released| self.value = released).is_some()
    }
}

/// The size that a file of `size` bytes has with LF line ends.
pub fn size_with_lf(view: &View, path: &str, size: u64) -> u64 {
    match view.scan(path) {
        // Git converts no binary file.
        Ok(Some(bytes)) if !bytes.contains(&0) => {
            (bytes.len() - memchr::memmem::find_iter(&bytes, b"\r\n").count()) as u64
        }
        _ => size,
    }
}
