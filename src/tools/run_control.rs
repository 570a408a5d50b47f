//! How the code that started a run steers it: by superseding it, or through a [`Supervisor`].

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Failure, FailureKind};

/// The default never delays or stops a run.
#[derive(Default)]
pub struct RunControl {
    superseded: CancellationToken,
    is_discovery_only: bool,
    supervisor: Option<Arc<dyn Supervisor>>,
}

/// Is told when a run is about to spend money, or to change what other programs can see.
pub trait Supervisor: Send + Sync {
    /// A request to a model is sent only after this has ended.
    fn before_model_call(&self) -> BoxFuture<'_, ()>;

    /// The run has put writes on the disk that it may yet undo.
    fn on_early_writes(&self);

    fn on_effect_start(&self);

    /// The effect has ended, or its call was dropped.
    fn on_effect_end(&self);
}

/// Tells the supervisor, when it is dropped, that an effect has ended.
pub(super) struct RunningEffect<'a>(&'a dyn Supervisor);

impl RunControl {
    pub fn supervised_by(supervisor: Arc<dyn Supervisor>) -> Self {
        Self { supervisor: Some(supervisor), ..Self::default() }
    }

    /// Once superseded, such a run spends nothing more, but goes on to learn what else it would read.
    pub fn discovery_only() -> Self {
        Self { is_discovery_only: true, ..Self::default() }
    }

    /// Nothing more is started or committed. What has been sent is still waited for and recorded.
    pub fn supersede(&self) {
        self.superseded.cancel();
    }

    pub fn is_superseded(&self) -> bool {
        self.superseded.is_cancelled()
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.is_superseded() && !self.is_discovery_only { Err(Self::stopped()) } else { Ok(()) }
    }

    pub fn stopped() -> Failure {
        Failure::new(FailureKind::Fatal, "a newer run has taken this one's place")
    }

    pub async fn unless_superseded<T>(&self, wait: impl Future<Output = T>) -> Result<T, Failure> {
        let result = self.superseded.run_until_cancelled(wait).await;
        result.filter(|_| !self.is_superseded()).ok_or_else(Self::stopped)
    }

    /// Like [`Self::unless_superseded`], for reading, which a run that only discovers goes on with.
    pub(super) async fn await_reading<T>(
        &self,
        wait: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        if self.is_discovery_only { Ok(wait.await) } else { self.unless_superseded(wait).await }
    }

    pub async fn before_model_call(&self) {
        if let Some(supervisor) = &self.supervisor {
            supervisor.before_model_call().await;
        }
    }

    pub(super) fn note_early_writes(&self) {
        if let Some(supervisor) = &self.supervisor {
            supervisor.on_early_writes();
        }
    }

    pub(super) fn start_effect(&self) -> Option<RunningEffect<'_>> {
        let supervisor = self.supervisor.as_deref()?;
        supervisor.on_effect_start();
        Some(RunningEffect(supervisor))
    }
}

impl Drop for RunningEffect<'_> {
    fn drop(&mut self) {
        self.0.on_effect_end();
    }
}
