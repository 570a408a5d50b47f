//! The output of a tool whose findings are not a part of its value.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::finding::Finding;
use crate::tools::Failure;

/// Steps and models see only `value`, in the JSON and in the schema.
#[derive(Serialize)]
#[serde(transparent)]
pub struct WithFindings<T> {
    pub value: T,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl<T> WithFindings<T> {
    /// Adds `findings` to a result, even to a failure.
    pub fn attach(result: Result<T, Failure>, findings: Vec<Finding>) -> Result<Self, Failure> {
        match result {
            Ok(value) => Ok(Self { value, findings }),
            Err(failure) => Err(failure.with_findings(findings)),
        }
    }
}

/// Written out, as deriving it would put this type's doc comment in the tool's schema.
impl<T: JsonSchema> JsonSchema for WithFindings<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}
