//! Which steps of a run may run, and with what arguments, as far as its inputs settle that.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use crate::engine::Run;
use crate::engine::item::Item;
use crate::engine::once::Once;
use crate::engine::schedule::WorkflowRun;
use crate::template::{self, Context, Data, RenderError, Uses, Value};
use crate::text::glob::name_matches;
use crate::text::schema::Schema;
use crate::workflow::{Action, OnError, Plan, Step};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The run may well pass without it.
    Optional,
    /// Data decides whether it runs.
    Possible,
    Certain,
}

/// A step that may call another program, and is not certain to be skipped.
pub struct ReachableStep<'a> {
    run: &'a Run,
    pub plan: &'a Arc<Plan>,
    pub step: &'a Step,
    /// The inputs of its workflow, if they are known.
    inputs: Option<Value>,
    pub certainty: Certainty,
}

pub fn steps<'a>(run: &'a Run, plan: &'a Arc<Plan>, inputs: Value) -> Vec<ReachableStep<'a>> {
    let mut found = Vec::new();
    // Each workflow is entered once for each step that calls it, which also ends a recursion.
    let mut entered = HashSet::new();
    let mut waiting = vec![(plan, Some(inputs), Certainty::Certain)];
    while let Some((plan, inputs, certainty)) = waiting.pop() {
        for step in plan.graph.node_weights().filter(|step| may_reach_outside(step)) {
            let mut one = ReachableStep { run, plan, step, inputs: inputs.clone(), certainty };
            let Some(own) = one.own_certainty() else { continue };
            one.certainty = certainty.min(own);
            let callees = one.callees().into_iter();
            waiting.extend(
                callees.filter(|(callee, ..)| entered.insert((&plan.path, &step.id, &callee.name))),
            );
            found.push(one);
        }
    }
    found
}

fn may_reach_outside(step: &Step) -> bool {
    step.may_ask() || step.calls_other_program()
}

impl<'a> ReachableStep<'a> {
    /// What `data` will render to, if nothing that happens in the run can change that.
    pub fn settled(&self, data: &Data, schema: Schema) -> Option<Json> {
        self.inputs.as_ref()?;
        self.evaluate(&data.uses(), None, |context| data.render(context, schema))
    }

    fn evaluate<T>(
        &self,
        uses: &Uses,
        item: Option<&Item>,
        render: impl FnOnce(&Context) -> Result<T, RenderError>,
    ) -> Option<T> {
        if !uses.steps.is_empty() || uses.previous || (uses.item && item.is_none()) {
            return None;
        }
        let inputs = self.inputs.clone().unwrap_or_default();
        let workflow =
            WorkflowRun::new(self.run, self.plan, inputs, None, CancellationToken::new());
        let view = workflow.view();
        let rendered =
            render(&workflow.context(view.clone(), &Value::from(()), Some(self.step), item));
        // A value that read a file is not settled, as an earlier step may write that file.
        rendered.ok().filter(|_| view.inputs().contents.is_empty())
    }

    /// How likely the step is to run; none if it is certain to be skipped.
    fn own_certainty(&self) -> Option<Certainty> {
        let mut certainty =
            if self.step.each.is_some() { Certainty::Possible } else { Certainty::Certain };
        if let Some(condition) = &self.step.condition {
            certainty = match self
                .evaluate(&condition.uses, None, |context| condition.truth(context))
            {
                Some(true) => certainty,
                Some(false) => return None,
                None if condition.uses.model && self.run.project.model.is_none() => return None,
                // Inputs that are not known yet may well turn it off.
                None if self.inputs.is_none() => Certainty::Optional,
                None => Certainty::Possible,
            };
        }
        if matches!(self.step.on_error, OnError::Continue) {
            certainty = Certainty::Optional;
        }
        (self.has_nothing_to_do() != Some(true)).then_some(certainty)
    }

    /// Whether its list is empty, or `once` has done all of it; none if that is not known.
    fn has_nothing_to_do(&self) -> Option<bool> {
        let is_done = |item: Option<&Item>| {
            let key = self.step.once.as_ref()?;
            let key = self.evaluate(&key.uses, item, |context| key.text(context))?;
            Some(Once::new(&self.plan.name, self.step, &key).ok()?.is_done(self.run))
        };
        let Some(each) = &self.step.each else { return is_done(None) };
        let items = self.evaluate(&each.uses(), None, |context| each.items(context))?;
        let mut items = items.into_iter().enumerate().map(|(index, value)| Item { index, value });
        Some(items.all(|item| is_done(Some(&item)) == Some(true)))
    }

    /// The workflows that it calls, or lets a model call, each with its inputs if they are known.
    fn callees(&self) -> Vec<(&'a Arc<Plan>, Option<Value>, Certainty)> {
        let plans = &self.run.program.plans;
        let named = |tool: &str| plans.get(tool.strip_prefix("workflow.")?);
        match &self.step.action {
            Action::Tool { name, arguments } => Vec::from_iter(named(name).map(|callee| {
                let given = self.settled(arguments, Schema::new(&callee.spec.input_schema));
                let inputs = given.and_then(|given| callee.inputs.resolve(given.as_object()?).ok());
                (callee, inputs.as_ref().map(template::from_json), self.certainty)
            })),
            Action::Model(llm) => {
                let patterns = llm.rules.tools.as_deref().unwrap_or_default();
                let offered = plans.values().filter(|plan| {
                    patterns.iter().any(|pattern| name_matches(pattern, &plan.spec.name))
                });
                let check = llm.check.iter().filter_map(|check| named(&check.tool));
                let check = check.map(|plan| (plan, None, self.certainty));
                check.chain(offered.map(|plan| (plan, None, Certainty::Optional))).collect()
            }
        }
    }
}
