use clap::Subcommand;

#[derive(Subcommand)]
pub enum Asking {}
