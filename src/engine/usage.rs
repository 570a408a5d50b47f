//! Adds up a run's usage from its events, and passes them on to the listener and to history.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use crate::config::Config;
use crate::event::{Estimate, Event, Listener, Origin, Status, Usage};
use crate::history::Recorder;
use crate::storage::lock;
use crate::tools::RunControl;

pub struct UsageTracker {
    totals: Mutex<Totals>,
    /// By outermost step.
    unasked: Mutex<HashMap<String, Estimate>>,
    answered_by: Mutex<BTreeMap<String, u64>>,
    config: Arc<Config>,
    control: Arc<RunControl>,
    next: Arc<dyn Listener>,
    /// Set while the run is being put in history.
    pub recorder: Mutex<Option<Arc<Recorder>>>,
}

#[derive(Default, Clone, Copy)]
pub struct Totals {
    pub usage: Usage,
    /// Whether something went unchecked, so that a finding which is absent need not be fixed.
    pub has_gaps: bool,
}

impl UsageTracker {
    pub fn new(
        config: Arc<Config>,
        control: Arc<RunControl>,
        next: Arc<dyn Listener>,
    ) -> Arc<Self> {
        Arc::new(Self {
            totals: Mutex::default(),
            unasked: Mutex::default(),
            answered_by: Mutex::default(),
            config,
            control,
            next,
            recorder: Mutex::default(),
        })
    }

    pub fn totals(&self) -> Totals {
        *lock(&self.totals)
    }

    /// What each step's unanswered questions would cost.
    pub fn unasked(&self) -> HashMap<String, Estimate> {
        lock(&self.unasked).clone()
    }

    /// How many steps and items with a `fallback` each model has answered.
    pub fn answered_by(&self) -> BTreeMap<String, u64> {
        lock(&self.answered_by).clone()
    }

    pub fn note_gap(&self) {
        lock(&self.totals).has_gaps = true;
    }
}

impl Listener for UsageTracker {
    fn on_event(&self, origin: &Origin, event: &Event) {
        let mut totals = lock(&self.totals);
        totals.usage.count(event);
        totals.has_gaps |=
            matches!(event, Event::Narrowed | Event::ItemFinished { status: Status::Failed, .. });
        if let Event::ModelAnswered { model, tokens, reused } = *event
            && let Some(cost) = self.config.cost(model, tokens.input, tokens.output)
        {
            let Usage { cost: paid, saved_cost: saved, .. } = &mut totals.usage;
            let [paid, saved] = [paid, saved].map(|total| total.get_or_insert(0.0));
            *(if reused { saved } else { paid }) += cost;
        }
        drop(totals);
        match *event {
            Event::ModelUnanswered { model, estimate: tokens } => {
                let cost = self.config.cost(model, tokens.input, tokens.output);
                let request = Estimate::of_request(tokens, cost);
                lock(&self.unasked).entry(origin.step.clone()).or_default().add(request);
            }
            Event::AnsweredBy { model } => {
                *lock(&self.answered_by).entry(model.to_owned()).or_default() += 1;
            }
            _ => {}
        }
        if let Some(recorder) = &*lock(&self.recorder) {
            recorder.on_event(origin, event);
        }
        // A superseded run shows nothing more, as the screen belongs to the newer run.
        if !self.control.is_superseded() {
            self.next.on_event(origin, event);
        }
    }
}
