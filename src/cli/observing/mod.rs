use super::args::observing::Observing;
use super::session::Session;
use super::{Exit, Invalid};

pub async fn execute(_: &Session, command: &Observing) -> Result<Exit, Invalid> {
    match *command {}
}
