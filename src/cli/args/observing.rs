//! The commands that show what runs did. The comments here are the help text.

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum Observing {
    /// Serve a live web page and an HTTP API on this machine
    Serve(ServeArgs),
}

#[derive(Args)]
pub struct ServeArgs {
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 7732)]
    pub port: u16,
}
