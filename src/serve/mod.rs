//! The ways in for other programs and for a browser.

pub mod http;
pub mod lsp;
pub mod mcp;
