//! specloom as a server.

pub mod mcp;
