//! `tools login` and `tools logout`.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use super::args::ServerArgs;
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::config;
use crate::engine::Project;
use crate::finding::Finding;
use crate::text::format::suggest;
use crate::tools::mcp::{Login, Server};

pub async fn login(
    session: &Session,
    ServerArgs { server: name }: &ServerArgs,
) -> Result<Exit, Invalid> {
    let project = session.open(None, &[])?;
    let server = find(&project, name)?;
    let logging_in = async {
        let login: Login = server.log_in().await?;
        console::say(&plain(format!("To log in to `{name}`, open this address:\n{}", login.url)));
        open_browser(login.url.as_str());
        login.finish().await.map(|()| format!("Logged in to `{name}`."))
    };
    Ok(conclude(logging_in.await.map_err(|why| format!("cannot log in to `{name}`: {why}"))))
}

pub fn logout(
    session: &Session,
    ServerArgs { server: name }: &ServerArgs,
) -> Result<Exit, Invalid> {
    let project = session.open(None, &[])?;
    Ok(conclude(match find(&project, name)?.log_out() {
        Ok(true) => Ok(format!("Logged out of `{name}`.")),
        Ok(false) => Ok(format!("There was no login to `{name}`.")),
        Err(why) => Err(format!("cannot log out of `{name}`: {why}")),
    }))
}

fn find<'a>(project: &'a Project, name: &str) -> Result<&'a Server, Finding> {
    let refusal = |message: String| Finding::error("usage/server", message);
    let server = project.servers.get(name).ok_or_else(|| {
        refusal(format!("there is no server `{name}`"))
            .hint(suggest(name, project.config.servers.keys()))
    })?;
    if project.config.servers[name].command.is_some() {
        let finding =
            refusal(format!("`{name}` is a program, and only a server with a `url` has a login"));
        return Err(finding.hint("give it a key with `env_keys`"));
    }
    Ok(server)
}

fn conclude(outcome: Result<String, String>) -> Exit {
    match outcome {
        Ok(message) => {
            console::say(&plain(message));
            Exit::Clean
        }
        Err(message) => Exit::failed_with(&message),
    }
}

/// The address has been printed, so nothing is lost if this fails.
fn open_browser(url: &str) {
    let (browser, arguments) = match config::variable("BROWSER") {
        Some(chosen) => (chosen, &[][..]),
        None if std::io::stderr().is_terminal() => {
            let (usual, arguments) = crate::system::browser_command();
            (usual.to_owned(), arguments)
        }
        None => return,
    };
    let _ = Command::new(browser)
        .args(arguments)
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}
