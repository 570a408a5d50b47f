//! Folds a run's events into the state of its steps and items.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::pending_events::{PendingEvent, millis};
use super::records::{Item, Spent, State, Step};
use crate::event::{Ending, Origin};

/// The current steps and items, and which have changed, so that each is written once per batch.
pub struct Tally {
    pub steps: Vec<Step>,
    positions: HashMap<String, usize>,
    /// Items and their start times, by step position and index. An ended item is removed once it is
    /// written.
    items: BTreeMap<(usize, usize), (Item, Duration)>,
    changed_steps: BTreeSet<usize>,
    changed_items: BTreeSet<(usize, usize)>,
}

impl Tally {
    pub fn new(steps: Vec<Step>) -> Self {
        Self {
            positions: steps.iter().enumerate().map(|(at, step)| (step.id.clone(), at)).collect(),
            changed_steps: (0..steps.len()).collect(),
            steps,
            items: BTreeMap::new(),
            changed_items: BTreeSet::new(),
        }
    }

    pub fn count(&mut self, origin: &Origin, at: Duration, event: PendingEvent) {
        let Some(&position) = self.positions.get(&origin.step) else { return };
        let step = &mut self.steps[position];
        self.changed_steps.insert(position);
        let item = origin.item.map(|index| {
            self.changed_items.insert((position, index));
            self.items.entry((position, index)).or_insert_with(|| {
                let label = origin.path.strip_prefix(&format!("{}[", origin.step));
                let label = label.and_then(|rest| rest.strip_suffix(']')).unwrap_or_default();
                (Item { index, label: label.to_owned(), ..Item::default() }, at)
            })
        });
        match (event, item) {
            (PendingEvent::Started, Some((item, _))) => item.status = State::Running,
            (PendingEvent::Started, None) => step.status = State::Running,
            (PendingEvent::Listed(count), _) => step.item_count = Some(count),
            (PendingEvent::ApprovalAsked, item) => {
                item.map_or(&mut step.flags, |(item, _)| &mut item.flags).awaits_approval = true
            }
            (PendingEvent::Approved(_), item) => {
                item.map_or(&mut step.flags, |(item, _)| &mut item.flags).awaits_approval = false
            }
            (PendingEvent::Ending(ending), Some((item, _))) => {
                item.flags.tolerated = ending.is_tolerated;
                item.status = item.status.after(ending);
            }
            (PendingEvent::Ending(ending), None) => {
                (step.flags.tolerated, step.error_count) = (ending.is_tolerated, ending.errors);
                step.status = step.status.after(ending);
            }
            (PendingEvent::Ended(status, detail, _), Some((item, began))) => {
                if item.status != State::Interrupted {
                    item.status = status;
                    step.items_done += 1;
                }
                (item.detail, item.flags.awaits_approval) = (detail, false);
                item.elapsed_ms = Some(millis(at.saturating_sub(*began)));
            }
            (PendingEvent::Ended(status, detail, elapsed), None) => {
                if step.status != State::Interrupted {
                    step.status = status;
                }
                (step.detail, step.flags.awaits_approval) = (detail, false);
                step.elapsed_ms = elapsed.map(millis);
            }
            (PendingEvent::Spent(usage), item) => {
                step.spent.add(Spent::from(usage));
                if let Some((item, _)) = item {
                    item.spent.add(Spent::from(usage));
                }
            }
            (PendingEvent::Request(..) | PendingEvent::Entry(_) | PendingEvent::Wrote(_), _) => {}
        }
    }

    pub fn take_changed_steps(&mut self) -> BTreeSet<usize> {
        std::mem::take(&mut self.changed_steps)
    }

    /// Calls `write` with each changed item and the id of its step, then forgets the ended items.
    pub fn drain_items<E>(
        &mut self,
        mut write: impl FnMut(&str, &mut Item) -> Result<(), E>,
    ) -> Result<(), E> {
        for key in std::mem::take(&mut self.changed_items) {
            if let Some((item, _)) = self.items.get_mut(&key) {
                write(&self.steps[key.0].id, item)?;
            }
        }
        self.items
            .retain(|_, (item, _)| item.elapsed_ms.is_none() && item.status != State::Skipped);
        Ok(())
    }
}

impl State {
    /// What was cut off is interrupted if it had begun, and skipped if not.
    fn after(self, ending: Ending) -> Self {
        if ending.is_cut_off { self.settled() } else { self }
    }
}
