use std::io::IsTerminal;
use std::path::Path;

use super::session::Session;
use super::{Exit, console, locate};
use crate::documents::Documents;
use crate::engine::Engine;
use crate::serve::lsp;

/// With `-C`, only that project is served. Otherwise it is whichever the editor opens.
pub async fn lsp(session: &Session, is_root_given: bool) -> Exit {
    if std::io::stdin().is_terminal() {
        console::say(
            "this speaks LSP on stdin and stdout, so an editor should start it; Ctrl-C ends it",
        );
    }
    let given = is_root_given.then(|| session.root.clone());
    let find_project = move |folder: &Path| {
        let root = match &given {
            Some(root) => Some(&**root).filter(|root| folder.starts_with(root)),
            None => locate::marked_project(folder),
        };
        Some(Engine::new(root?, &Documents))
    };
    let exit = match session.interrupt.run_until_cancelled(lsp::serve(Box::new(find_project))).await
    {
        Some(Ok(true)) => Exit::Clean,
        // The protocol asks for 1 if `exit` comes without `shutdown`.
        Some(Ok(false)) => Exit::Findings,
        Some(Err(message)) => Exit::failed_with(&message),
        None => Exit::Interrupted,
    };
    #[expect(
        clippy::exit,
        reason = "a running check writes nothing, and its timers would panic if the runtime were shut down"
    )]
    std::process::exit(exit as i32)
}
