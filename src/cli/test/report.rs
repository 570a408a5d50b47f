//! Prints the outcomes of cases: as text, as a table of models, and as JUnit XML.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::expectations::Mismatch;
use super::runner::Outcome;
use super::suite::Score;
use crate::cli::console::{BOLD, DIM, GREEN, RED, paint, plain};
use crate::cli::formats::junit::escaped;
use crate::cli::progress::duration;
use crate::cli::table::{Cell, table, text};
use crate::text::diff;
use crate::text::format::{count, grouped};

/// One pass over all the cases.
#[derive(Serialize)]
pub struct Pass {
    /// None without `--model`.
    pub model: Option<String>,
    pub passed: usize,
    pub failed: usize,
    /// With those of reused answers, so that models compare alike.
    pub tokens: u64,
    pub cost: Option<f64>,
    pub reused: u64,
    pub elapsed_ms: u64,
    /// Under `--bundled`, one for each workflow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<Score>,
    pub cases: Vec<Outcome>,
}

impl Pass {
    pub fn new(model: Option<&str>, cases: Vec<Outcome>, elapsed: Duration) -> Self {
        let usages = || cases.iter().map(|case| case.usage);
        let passed = cases.iter().filter(|case| case.passed).count();
        let costs = usages().flat_map(|usage| [usage.cost, usage.saved_cost]).flatten();
        Self {
            model: model.map(str::to_owned),
            passed,
            failed: cases.len() - passed,
            tokens: usages()
                .map(|usage| usage.tokens().saturating_add(usage.saved_tokens))
                .fold(0, u64::saturating_add),
            cost: costs.reduce(|all, one| all + one),
            reused: usages().map(|usage| usage.reused).sum(),
            elapsed_ms: elapsed.as_millis() as u64,
            scores: Vec::new(),
            cases,
        }
    }
}

/// A line for the case, and below it what went wrong.
pub fn of_case(case: &Outcome, model: Option<&str>) -> String {
    let model = model.map(|model| format!(" [{model}]")).unwrap_or_default();
    let name = plain(format!("{}{model}", case.name));
    if case.passed {
        return format!("{} {name}\n", paint(GREEN.bold(), "    ok"));
    }
    let place = paint(DIM, format!("({}:{})", case.path, case.line));
    let details = details(case);
    let details = details.lines().map(|line| format!("       {}\n", plain(line)));
    format!("{} {name} {place}\n{}", paint(RED.bold(), "failed"), String::from_iter(details))
}

fn details(case: &Outcome) -> String {
    let lines = case.description.iter().chain(&case.faults).map(|line| line.trim_end().to_owned());
    lines.chain(case.mismatches.iter().map(of_mismatch)).collect::<Vec<_>>().join("\n")
}

fn of_mismatch(Mismatch { subject, expected, actual, causes }: &Mismatch) -> String {
    let shown = |value: &Value| match value {
        Value::Array(items) if value.to_string().len() > 80 => {
            items.iter().map(Value::to_string).collect::<Vec<_>>().join("\n          ")
        }
        _ => value.to_string(),
    };
    let sides = match (expected, actual) {
        (Value::String(expected), Value::String(actual)) if expected.lines().count() > 1 => {
            format!("- expected, + actual\n{}", diff::unified(expected, actual, None).trim_end())
        }
        _ => format!("expected: {}\nactual:   {}", shown(expected), shown(actual)),
    };
    let lines: Vec<&str> = [&sides].into_iter().chain(causes).flat_map(|one| one.lines()).collect();
    format!("{subject}\n  {}", lines.join("\n  "))
}

pub fn models(passes: &[Pass]) -> String {
    let rows = passes.iter().map(|pass| {
        let reused = (pass.reused > 0).then(|| format!("{} reused", count(pass.reused, "answer")));
        [
            Cell(BOLD, pass.model.clone().unwrap_or_default()),
            text(format!("{}/{}", pass.passed, pass.cases.len())),
            text(grouped(pass.tokens)),
            match pass.cost {
                Some(cost) => text(format!("{cost:.4}")),
                None => text(if pass.tokens == 0 { "-" } else { "no price" }),
            },
            text(duration(Duration::from_millis(pass.elapsed_ms))),
            Cell(DIM, reused.unwrap_or_default()),
        ]
    });
    table(["MODEL", ">PASSED", ">TOKENS", ">COST", ">TIME", ""], rows.collect())
}

pub fn junit(passes: &[Pass]) -> String {
    let suites = passes.iter().map(|pass| {
        let name = escaped(pass.model.as_deref().unwrap_or("workflows"));
        let (tests, failures) = (pass.cases.len(), pass.failed);
        let cases = pass.cases.iter().map(|case| junit_case(case, pass.model.as_deref()));
        format!(
            "  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\" errors=\"0\">\n{}  </testsuite>\n",
            String::from_iter(cases)
        )
    });
    let tests: usize = passes.iter().map(|pass| pass.cases.len()).sum();
    let failures: usize = passes.iter().map(|pass| pass.failed).sum();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites name=\"specloom\" tests=\"{tests}\" failures=\"{failures}\" errors=\"0\">\n{}</testsuites>\n",
        String::from_iter(suites)
    )
}

fn junit_case(case: &Outcome, model: Option<&str>) -> String {
    let class =
        escaped(&Vec::from_iter([case.workflow.as_str()].into_iter().chain(model)).join(" "));
    let subjects =
        case.mismatches.iter().map(|one| format!("`{}` is not as expected", one.subject));
    let failure = case.faults.iter().cloned().chain(subjects).next().map(|message| {
        format!("<failure message=\"{}\">{}</failure>", escaped(&message), escaped(&details(case)))
    });
    format!(
        "    <testcase classname=\"{class}\" name=\"{}\" file=\"{}\" line=\"{}\" time=\"{:.3}\">{}</testcase>\n",
        escaped(&case.name),
        escaped(&case.path),
        case.line,
        case.elapsed.as_secs_f64(),
        failure.unwrap_or_default()
    )
}
