//! What has been read, by path. A run keeps a set to tell whether a file was edited under it, a
//! step to make its receipt, and the watcher to tell whether to run again.

use std::collections::BTreeMap;

use super::{Content, Error, Kind};
use crate::text::ContentHash;

#[derive(Default, Clone)]
pub struct ReadSet {
    pub contents: BTreeMap<String, Seen<ContentHash>>,
    pub kinds: BTreeMap<String, Seen<Kind>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Seen<T> {
    Present(T),
    Absent,
    Unreadable,
    /// Two looks disagreed, so the reader saw no one state of it.
    ChangedWhileRead,
}

impl<T> Seen<T> {
    pub fn of<R>(result: &Result<Option<R>, Error>, value: impl FnOnce(&R) -> T) -> Self {
        match result {
            Ok(Some(found)) => Self::Present(value(found)),
            Ok(None) => Self::Absent,
            Err(_) => Self::Unreadable,
        }
    }
}

impl Seen<ContentHash> {
    pub(super) fn of_content(content: &Content) -> Self {
        content.as_deref().map_or(Self::Absent, |bytes| Self::Present(ContentHash::of(bytes)))
    }
}

impl ReadSet {
    pub fn note_content(&mut self, path: &str, now: Seen<ContentHash>) {
        match self.contents.get_mut(path) {
            Some(first) if *first != now => *first = Seen::ChangedWhileRead,
            Some(_) => {}
            None => self.set_content(path, now),
        }
    }

    /// Forgets earlier looks, for a change that is the reader's own doing.
    pub fn set_content(&mut self, path: &str, now: Seen<ContentHash>) {
        self.contents.insert(path.to_owned(), now);
    }

    /// Records what kind of thing is at `path`, unless an earlier read has done so.
    pub fn note_kind(&mut self, path: &str, now: Seen<Kind>) {
        self.kinds.entry(path.to_owned()).or_insert(now);
    }
}
