//! The ways in for other programs and for a browser.

pub mod http;
mod link_cache;
pub mod lsp;
pub mod mcp;
pub mod reader;
