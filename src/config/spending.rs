//! The token budget of a run, and the prices of models.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use crate::text::glob::name_matches;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// The most tokens, in and out together, that one run may pay for.
    pub tokens: Option<u64>,
    /// On a terminal, ask before paying for more than this: tokens, or with a decimal point a cost, as in `0.50`.
    #[schemars(with = "Option<f64>", range(min = 0))]
    pub confirm: Option<Amount>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(untagged)]
pub enum Amount {
    Tokens(u64),
    /// In the currency of `prices`.
    Cost(f64),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For a million tokens sent, in any currency.
    #[schemars(range(min = 0))]
    pub input: f64,
    /// For a million tokens received.
    #[schemars(range(min = 0))]
    pub output: f64,
}

impl Config {
    /// The cost of `input` and `output` tokens, or `None` if the model has no price.
    pub fn cost(&self, model: &str, input: u64, output: u64) -> Option<f64> {
        let by_pattern = || {
            self.prices
                .iter()
                .find(|(pattern, _)| name_matches(pattern, model))
                .map(|(_, price)| price)
        };
        let price = self.prices.get(model).or_else(by_pattern)?;
        Some((input as f64 * price.input + output as f64 * price.output) / 1e6)
    }
}
