//! The arguments of `specloom test`. The comments here are the help text.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct TestArgs {
    /// Run only the cases whose name, as `FILE: CASE`, or whose workflow has one of these in it
    pub filter: Vec<String>,
    /// Ask this model in the model steps that have no stub; give it again to compare models
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Vec<String>,
    /// Score the model on the bundled cases for `review`, `decisions` and `drift`
    #[arg(long)]
    pub bundled: bool,
    /// With --model, use recorded answers only
    #[arg(long)]
    pub frozen: bool,
    /// With --model, ask again and replace the recorded answers
    #[arg(long, requires = "model", conflicts_with = "frozen")]
    pub refresh: bool,
    /// Keep recorded answers in DIR
    #[arg(long, value_name = "DIR")]
    pub answers: Option<PathBuf>,
    /// Do not ask before paying more than `budget.confirm`
    #[arg(short, long)]
    pub yes: bool,
    /// How many cases may run at once
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub jobs: u32,
    /// How to print the result
    #[arg(long, default_value = "text")]
    pub format: TestFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TestFormat {
    Text,
    Json,
    Junit,
}
