//! What stands for `syntax.rs` in a build without the grammars.

use crate::text::Span;

pub enum SyntaxPattern {}

pub struct Match {
    pub span: Span,
    pub captures: Vec<(String, String)>,
}

impl SyntaxPattern {
    pub fn new(_: &str, _: Option<&str>, _: Option<&str>) -> Result<Self, String> {
        Err("this specloom was built without grammars; install it with the feature `symbols`"
            .into())
    }

    pub fn fits(&self, _: &str) -> bool {
        match *self {}
    }

    pub fn find(&self, _: &str, _: &str) -> Vec<Match> {
        match *self {}
    }

    pub fn rewrite(&self, _: &str, _: &str) -> Result<Option<(String, usize)>, String> {
        match *self {}
    }
}
