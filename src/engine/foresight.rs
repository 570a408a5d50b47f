//! Which steps of a run may run, and with what arguments, as far as its inputs settle that.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use super::Run;
use super::schedule::Frame;
use crate::template::{self, Context, Data, Uses, Value};
use crate::text::glob::name_matches;
use crate::text::schema::Schema;
use crate::workflow::{Action, ItemList, OnError, Plan, Step};
use crate::workspace::Author;

/// A step that is not surely skipped.
pub struct Foreseen<'a> {
    pub plan: &'a Arc<Plan>,
    pub step: &'a Step,
    /// The inputs of its workflow, if they are known.
    inputs: Option<Value>,
    /// Whether the run may well pass without it.
    pub is_optional: bool,
}

pub fn steps<'a>(run: &'a Run, plan: &'a Arc<Plan>, inputs: Value) -> Vec<Foreseen<'a>> {
    let mut found = Vec::new();
    // Each workflow is entered once for each step that calls it, which also ends a recursion.
    let mut entered = HashSet::new();
    let mut waiting = vec![(plan, Some(inputs), false)];
    while let Some((plan, inputs, is_optional)) = waiting.pop() {
        for step in plan.graph.node_weights() {
            // Unknown inputs may well turn it off.
            let is_in_doubt = inputs.is_none() && step.condition.is_some();
            let is_optional =
                is_optional || is_in_doubt || matches!(step.on_error, OnError::Continue);
            let foreseen = Foreseen { plan, step, inputs: inputs.clone(), is_optional };
            if foreseen.is_surely_skipped(run) {
                continue;
            }
            let callees = foreseen.callees(run).into_iter();
            waiting.extend(
                callees.filter(|(callee, ..)| entered.insert((&plan.name, &step.id, &callee.name))),
            );
            found.push(foreseen);
        }
    }
    found
}

impl<'a> Foreseen<'a> {
    /// What `data` will render to, if nothing that happens in the run can change that.
    pub fn settled(&self, run: &Run, data: &Data, schema: Schema) -> Option<Json> {
        self.inputs.as_ref()?;
        self.evaluate(run, &data.uses(), |context| data.render(context, schema))
    }

    fn evaluate<T>(
        &self,
        run: &Run,
        uses: &Uses,
        render: impl FnOnce(&Context) -> Result<T, String>,
    ) -> Option<T> {
        if !uses.steps.is_empty() || uses.item {
            return None;
        }
        let inputs = self.inputs.clone().unwrap_or_default();
        let frame = Frame::new(run, self.plan, inputs, None, CancellationToken::new());
        let view = frame.view(Author::Workflow, None);
        let rendered = render(&frame.context(view.clone(), &Value::from(()), None));
        // An earlier step may write what it read.
        rendered.ok().filter(|_| view.files_read().is_empty())
    }

    fn is_surely_skipped(&self, run: &Run) -> bool {
        let is_off = self.step.condition.as_ref().is_some_and(|condition| {
            (condition.uses.model
                && run.project.model.is_none()
                && !condition.uses.steps.is_empty())
                || self.evaluate(run, &condition.uses, |context| condition.truth(context))
                    == Some(false)
        });
        is_off
            || self.step.each.as_ref().is_some_and(|each| match &each.list {
                ItemList::Written(list) => matches!(list, Data::List(items) if items.is_empty()),
                ItemList::Computed(list) => {
                    let value = self.evaluate(run, &list.uses, |context| list.value(context));
                    value.is_some_and(|value| value.len() == Some(0))
                }
            })
    }

    /// The workflows that it calls, or lets a model call, each with its inputs and whether it is optional.
    fn callees(&self, run: &'a Run) -> Vec<(&'a Arc<Plan>, Option<Value>, bool)> {
        let named = |tool: &str| run.program.plans.get(tool.strip_prefix("workflow.")?);
        match &self.step.action {
            Action::Tool { name, arguments } => Vec::from_iter(named(name).map(|callee| {
                let given = self.settled(run, arguments, Schema::new(&callee.spec.input_schema));
                let inputs = given.and_then(|given| callee.inputs.resolve(given.as_object()?).ok());
                (callee, inputs.as_ref().map(template::from_json), self.is_optional)
            })),
            Action::Model(llm) => {
                let patterns = llm.rules.tools.as_deref().unwrap_or_default();
                let offered = run.program.plans.values().filter(|plan| {
                    patterns.iter().any(|pattern| name_matches(pattern, &plan.spec.name))
                });
                let check = llm.check.iter().filter_map(|check| named(&check.tool));
                let check = check.map(|plan| (plan, None, self.is_optional));
                check.chain(offered.map(|plan| (plan, None, true))).collect()
            }
        }
    }
}
