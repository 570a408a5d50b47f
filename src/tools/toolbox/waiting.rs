//! Waiting for other runs, and saying so.

use std::pin::pin;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{ToolContext, Toolbox};
use crate::answers::{Key, KeyedMutex};
use crate::config::STATE_FOLDER;
use crate::event::{Event, Origin};
use crate::storage::{NamedLock, lock};
use crate::tools::{Failure, FailureKind};
use crate::workspace::{self, Workspace, is_state_unwritable};

/// A wait that is shorter than this is not announced.
const NOTICEABLE: Duration = Duration::from_secs(1);
const POLL_MILLISECONDS: std::ops::Range<u64> = 10..30;
const WRITING_FILES: &str = "is writing its files";
const UNFINISHED_WRITES: &str = "has files half written, which it may yet undo";

/// A server's runs queue here for their turn to write, so that they need not poll for the file lock.
static WRITING: LazyLock<KeyedMutex> = LazyLock::new(KeyedMutex::default);

impl Toolbox {
    async fn announcing<T>(
        &self,
        origin: &Origin,
        activity: &'static str,
        wait: impl Future<Output = T>,
    ) -> T {
        let mut wait = pin!(wait);
        if let Ok(result) = tokio::time::timeout(NOTICEABLE, &mut wait).await {
            return result;
        }
        // Once for a step, however many of its items wait.
        if lock(&self.announced_waits).insert((origin.step.clone(), activity)) {
            let message = format!("waiting for another run, which {activity}");
            self.shared.listener.on_event(origin, &Event::Warning { message: &message });
        }
        wait.await
    }

    /// Repeats `attempt` until it returns a value, and announces a long wait.
    async fn poll<T>(
        &self,
        origin: &Origin,
        activity: &'static str,
        mut attempt: impl FnMut() -> Result<Option<T>, Failure>,
    ) -> Result<T, Failure> {
        if let Some(result) = attempt()? {
            return Ok(result);
        }
        let retrying = async {
            loop {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(POLL_MILLISECONDS))).await;
                if let Some(result) = attempt()? {
                    return Ok(result);
                }
            }
        };
        Box::pin(self.shared.control.unless_superseded(self.announcing(origin, activity, retrying)))
            .await?
    }

    /// Waits until no other run has unfinished writes. A run that only reads never waits.
    pub async fn isolate(&self, origin: &Origin, workspace: &Workspace) -> Result<(), Failure> {
        if !self.may_write.load(Relaxed) {
            return Ok(());
        }
        self.isolate_by(origin, || workspace.try_isolate()).await
    }

    async fn isolate_by(
        &self,
        origin: &Origin,
        attempt: impl Fn() -> Result<Option<Vec<String>>, workspace::Error>,
    ) -> Result<(), Failure> {
        for message in self.poll(origin, UNFINISHED_WRITES, || Ok(attempt()?)).await? {
            self.shared.listener.on_event(origin, &Event::Warning { message: &message });
        }
        Ok(())
    }
}

impl ToolContext<'_> {
    /// Awaits `wait`, and tells the user if that takes long. `activity` is what the other run does.
    pub async fn announcing<T>(&self, activity: &'static str, wait: impl Future<Output = T>) -> T {
        self.toolbox.announcing(self.origin, activity, wait).await
    }

    /// Takes the store's lock on a record, for which every process that shares the store waits.
    /// Look the record up afterwards, as the last holder may have made it.
    pub async fn lock_record(
        &self,
        key: Key,
        activity: &'static str,
    ) -> Result<NamedLock, Failure> {
        let attempt = || self.toolbox.answers.try_lock(key).map_err(Failure::refused);
        self.timer.stopped_during(self.toolbox.poll(self.origin, activity, attempt)).await
    }

    /// Takes one of the project's locks. None if nothing can be stored in the project at all, in
    /// which case the work that the lock guards fails by itself if it has anything to store.
    pub async fn lock_project(
        &self,
        name: &str,
        activity: &'static str,
    ) -> Result<Option<NamedLock>, Failure> {
        let toolbox = self.toolbox;
        if toolbox.shared.disk.make_state_folder().is_err() {
            return Ok(None);
        }
        let attempt = || match toolbox.project_locks.try_lock(name) {
            Ok(lock) => Ok(lock.map(Some)),
            Err(cause) if is_state_unwritable(&cause) => Ok(Some(None)),
            Err(cause) => Err(Failure::new(
                FailureKind::Error,
                format!("cannot take a lock in `{STATE_FOLDER}`: {cause}"),
            )),
        };
        self.timer.stopped_during(toolbox.poll(self.origin, activity, attempt)).await
    }

    pub async fn isolate(&self) -> Result<(), Failure> {
        self.timer.stopped_during(self.toolbox.isolate(self.origin, self.view.workspace())).await
    }

    /// Waits until the step's writes may be put on the disk for another program to see.
    pub(super) async fn isolate_for_early_writes(&self) -> Result<(), Failure> {
        if !self.toolbox.may_write.load(Relaxed) {
            return Ok(());
        }
        self.wait_for_readers().await;
        let attempt = || self.transaction.try_isolate_for_early_writes();
        self.timer.stopped_during(self.toolbox.isolate_by(self.origin, attempt)).await
    }

    /// Waits for a commit that another run is making, as the commit itself can only block, and for
    /// this run's tools that are reading.
    pub async fn wait_to_commit(&self) -> Result<(), Failure> {
        let is_free = || Ok((!self.view.workspace().is_another_run_committing()).then_some(()));
        self.toolbox.poll(self.origin, WRITING_FILES, is_free).await?;
        self.wait_for_readers().await;
        Ok(())
    }

    /// Runs take turns to read and then write, or two new records would get one number and two
    /// updates of one file would start from the same text. The turn lasts until the step ends.
    pub async fn take_turn_to_write(&self) -> Result<(), Failure> {
        let toolbox = self.toolbox;
        let _slot = self.timer.queue_for(&toolbox.slots).await;
        loop {
            self.isolate().await?;
            let project = Key::of(&toolbox.shared.disk.root().to_string_lossy());
            let queueing = self.announcing(WRITING_FILES, WRITING.lock(project));
            let in_process = self.timer.stopped_during(queueing).await;
            let among_processes = match toolbox.effects.preview {
                true => None,
                false => self.lock_project("writing", WRITING_FILES).await?,
            };
            // The turn is not held while waiting for unfinished writes, whose run may need it.
            if let Some(notes) = self.view.workspace().try_isolate()? {
                notes.iter().for_each(|message| self.emit(&Event::Warning { message }));
                self.transaction.hold_turn(Box::new((among_processes, in_process)));
                return Ok(());
            }
        }
    }
}
