//! Listing what the fence hides, so that a check can say what it did not read. Only names are given.

use super::watch_set::Query;
use super::{Error, Kind, View, path};

impl View {
    /// Like [`View::list`], with the paths that are ignored by git or named like secrets. A folder
    /// that does not exist is empty.
    pub fn list_unfenced(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let listed = self.list_unfenced_unrecorded(folder);
        self.note_query(|| Query::ListUnfenced(folder.to_owned()), || Query::of_listing(&listed));
        listed
    }

    pub(super) fn list_unfenced_unrecorded(
        &self,
        folder: &str,
    ) -> Result<Vec<(String, Kind)>, Error> {
        let real = self.workspace.resolve(&path::normalize(folder)?)?;
        let mut entries = Vec::new();
        for (name, kind) in self.unfenced_entries(&real)? {
            // Git's own data and specloom's state stay hidden.
            let verdict = self.workspace.fence.check_read(&path::join(&real, &name), || false);
            if !matches!(verdict, Err(Error::Protected { .. })) {
                entries.push((path::join(folder, &name), kind));
            }
        }
        Ok(entries)
    }
}
