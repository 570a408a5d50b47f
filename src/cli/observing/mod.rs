mod serve;

use super::args::observing::Observing;
use super::session::Session;
use super::{Exit, Invalid};

pub async fn execute(session: &Session, command: &Observing) -> Result<Exit, Invalid> {
    match command {
        Observing::Serve(arguments) => serve::serve(session, arguments).await,
    }
}
