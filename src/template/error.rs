//! Why a template could not be rendered.

use std::error::Error;

use crate::workspace;

#[derive(Debug)]
pub struct RenderError {
    /// It starts with the template's file and line.
    pub message: String,
    pub(super) cause: Option<minijinja::Error>,
}

impl RenderError {
    /// The workspace's own error, if the template failed to reach a file.
    pub fn file_error(&self) -> Option<&workspace::Error> {
        let first: &(dyn Error + 'static) = self.cause.as_ref()?;
        let mut causes = std::iter::successors(Some(first), |cause| (*cause).source());
        causes.find_map(|cause| cause.downcast_ref())
    }
}

impl From<String> for RenderError {
    fn from(message: String) -> Self {
        Self { message, cause: None }
    }
}
