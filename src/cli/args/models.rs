//! The arguments of `specloom models`. The comments here are the help text.

use clap::{Args, Subcommand};

use super::Format;

#[derive(Args)]
pub struct ModelsArgs {
    #[command(subcommand)]
    pub command: Option<ModelsCommand>,
    /// How to print the list
    #[arg(long, global = true, default_value = "text")]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum ModelsCommand {
    /// List what providers offer, which is also done with no command
    List {
        /// The providers to ask; the default is those that are configured or have a key, and Ollama
        providers: Vec<String>,
    },
    /// Have Ollama download a model
    Pull(OllamaModel),
    /// Have Ollama keep a model in memory
    Load(OllamaModel),
    /// Have Ollama drop a model from memory
    Unload(OllamaModel),
}

#[derive(Args)]
pub struct OllamaModel {
    /// Ollama's name for the model, PROVIDER/MODEL, or a name of the config's `models`
    pub model: String,
}
