//! What answers a model step's requests.

use crate::acp::CodingAgent;
use crate::config::{CLIENT_MODEL, ProviderKind};
use crate::llm::{Client, Sampler, no_sampler};

#[derive(Clone, Copy)]
pub enum ModelBackend<'a> {
    Provider(&'a Client),
    CodingAgent(&'a CodingAgent),
    /// An MCP client's model. None if no client offers sampling.
    Sampling(Option<&'a dyn Sampler>),
}

impl ModelBackend<'_> {
    /// The backend's name in a request's hash.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Provider(client) => client.kind().name(),
            Self::CodingAgent(_) => ProviderKind::Acp.name(),
            Self::Sampling(_) => CLIENT_MODEL,
        }
    }

    /// Fails if the backend cannot take requests, for lack of a key or of a client. A coding agent is
    /// looked for only when an answer is missing.
    pub fn check(self) -> Result<(), String> {
        match self {
            Self::Provider(client) => client.check_key(),
            Self::CodingAgent(_) => Ok(()),
            Self::Sampling(sampler) => sampler.map(drop).ok_or_else(no_sampler),
        }
    }
}
