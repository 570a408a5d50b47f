//! Makes a new snapshot when something that the last check read has changed on the disk or in git.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::block_in_place;

use super::snapshot::Snapshot;
use crate::watch::debounce::Debouncer;
use crate::workspace::WatchSet;

/// Taking up a check's reads is work, which should wait for a pause in typing.
const PAUSE: Duration = Duration::from_millis(150);

pub async fn follow(
    project: watch::Sender<Arc<Snapshot>>,
    mut reads: watch::Receiver<Arc<WatchSet>>,
) {
    let served = project.borrow().served.clone();
    let mut debouncer = Debouncer::new(&served.engine.root, false);
    // Touched files that started no new check. They are compared again with the next check's reads,
    // as that check may have read them while they differed.
    let mut seemed_unchanged = BTreeSet::new();
    let mut current = reads.borrow_and_update().clone();
    loop {
        tokio::select! {
            changed = reads.changed() => {
                let Ok(()) = changed else { return };
                while let Ok(Ok(())) = tokio::time::timeout(PAUSE, reads.changed()).await {}
                current = reads.borrow_and_update().clone();
                block_in_place(|| {
                    debouncer.follow(&current);
                    debouncer.narrow_to(&current);
                });
                debouncer.look_again(std::mem::take(&mut seemed_unchanged));
            }
            touched = debouncer.next(&current) => {
                let differences = block_in_place(|| current.differences(&touched));
                let latest = project.borrow().clone();
                if differences.keys().all(|path| latest.documents.contains_key(path)) {
                    seemed_unchanged.extend(touched.into_iter().filter(|path| !path.is_dir()));
                } else {
                    served.links.outdate();
                    project.send_modify(|latest| *latest = Snapshot::new(served.clone(), latest.documents.clone(), None));
                }
            }
        }
    }
}
