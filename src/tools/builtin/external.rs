//! The built-in tools that reach outside the workspace, and so wait, and need a permission.

use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Entry, Literal, describe};
use crate::config::Permissions;
use crate::event::Access;
use crate::tools::{Failure, ToolContext};

const DEFAULT_BYTES: u32 = 1 << 20;
const MAX_BYTES: u32 = 64 << 20;

pub trait External: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    type Output: Serialize + JsonSchema;

    /// Refuses a call that could never be made, or says what this one can touch.
    fn admit(&self, permissions: &Permissions) -> Result<Access, String>;

    /// See [`crate::tools::Tool::what_is_sent`]. None if the arguments make no call.
    fn what_is_sent(&self) -> Option<Value>;

    fn run(
        self,
        call: ToolContext<'_>,
    ) -> impl Future<Output = Result<Self::Output, Failure>> + Send;

    fn check_literal(literal: Literal) -> Result<(), String>;
}

pub fn entry<T: External>() -> Arc<Entry> {
    Arc::new(Entry {
        name: T::NAME,
        spec: OnceLock::new(),
        describe: || describe::<T, T::Output>(T::NAME, Access::Effects),
        parse: |arguments| T::deserialize(arguments).map(drop),
        admit: |arguments, permissions| {
            T::deserialize(arguments).map_err(|error| error.to_string())?.admit(permissions)
        },
        what_is_sent: |arguments| {
            let sent = T::deserialize(arguments).ok().and_then(|tool| tool.what_is_sent());
            sent.unwrap_or_else(|| arguments.clone())
        },
        run: run::<T>,
        check_literal: T::check_literal,
    })
}

/// What `max_bytes` asks for.
pub fn size_limit(written: Option<NonZeroU32>) -> Result<usize, String> {
    match written.map_or(DEFAULT_BYTES, NonZeroU32::get) {
        bytes @ ..=MAX_BYTES => Ok(bytes as usize),
        _ => Err(format!("`max_bytes` must be at most {MAX_BYTES}")),
    }
}

fn run<T: External>(
    arguments: Value,
    call: ToolContext<'_>,
) -> BoxFuture<'_, Result<Value, Failure>> {
    Box::pin(async move {
        let tool: T = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
        Ok(serde_json::to_value(tool.run(call).await?).map_err(|error| error.to_string())?)
    })
}
