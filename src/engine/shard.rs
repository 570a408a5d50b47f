//! `--shard K/N`: which of several runs pays for a question.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::text::ContentHash;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub of: u32,
}

impl Shard {
    /// The shard that a question falls to. It goes by the words alone, so that it stays the same when
    /// items are added or reordered, and two items that ask the same are paid for once.
    pub fn owner(self, system: Option<&str>, prompt: &str) -> Self {
        let words = format!("{}\n{prompt}", system.unwrap_or_default());
        let hash = u128::from_be_bytes(ContentHash::of(&words).key());
        Self { number: (hash % u128::from(self.of)) as u32 + 1, of: self.of }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let numbers = written.split_once('/').map(|(number, of)| (number.parse(), of.parse()));
        match numbers {
            Some((Ok(number), Ok(of))) if (1..=of).contains(&number) => Ok(Self { number, of }),
            _ => Err("write K/N with K from 1 to N, such as `2/3`"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.of)
    }
}
