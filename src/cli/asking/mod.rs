use super::args::asking::Asking;
use super::session::Session;
use super::{Exit, Invalid};

pub async fn execute(_: &Session, command: &Asking) -> Result<Exit, Invalid> {
    match *command {}
}
