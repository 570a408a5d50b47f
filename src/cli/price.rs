//! The table of what each step of a dry run would pay.

use super::console::BOLD;
use super::table::{self, Cell, text};
use crate::engine::StepEstimate;
use crate::event::Estimate;
use crate::text::format::grouped;

pub fn table(steps: &[StepEstimate]) -> String {
    let mut rows: Vec<_> =
        steps.iter().map(|one| row(&one.step, one.estimate, one.may_ask_more)).collect();
    if steps.len() > 1 {
        let mut total = Estimate::default();
        steps.iter().for_each(|one| total.add(one.estimate));
        rows.push(row("in all", total, steps.iter().any(|one| one.may_ask_more)));
    }
    table::table(["ESTIMATE", ">CALLS", ">TOKENS IN", ">TOKENS OUT", ">COST", ""], rows)
}

fn row(name: &str, estimate: Estimate, may_ask_more: bool) -> [Cell; 6] {
    let name = Cell(BOLD, name.to_owned());
    if estimate.model_calls == 0 {
        let why = "not known until the steps before it have run";
        return [name, text("?"), text("?"), text("?"), text("?"), text(why)];
    }
    [
        name,
        text(grouped(estimate.model_calls)),
        text(grouped(estimate.input_tokens)),
        text(grouped(estimate.output_tokens)),
        text(estimate.cost.map_or_else(|| "no price".to_owned(), |cost| format!("{cost:.4}"))),
        text(if may_ask_more { "at least" } else { "" }),
    ]
}
