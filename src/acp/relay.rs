//! The program that an agent starts as its MCP server. It only copies bytes to and from the bridge.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::ExitCode;

/// The first argument that selects this role. The second is a file with the bridge's address and
/// password, which as arguments would be visible to other users.
pub const FLAG: &str = "--relay-to-step";

/// Runs the relay and returns its exit code, or `None` if this process was not started as one.
pub fn main() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let ticket = words.next().filter(|word| word == FLAG).and(words.next())?;
    Some(match relay(ticket.as_ref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            let _ = writeln!(io::stderr(), "specloom: cannot reach the step: {cause}");
            ExitCode::FAILURE
        }
    })
}

fn relay(ticket: &Path) -> io::Result<()> {
    let ticket = std::fs::read_to_string(ticket)?;
    let (address, password) = ticket.split_once(' ').ok_or(io::ErrorKind::InvalidData)?;
    let mut incoming = TcpStream::connect(address)?;
    incoming.set_nodelay(true)?;
    incoming.write_all(password.as_bytes())?;
    let mut outgoing = incoming.try_clone()?;
    std::thread::spawn(move || {
        let _ = forward(io::stdin(), &mut outgoing);
        outgoing.shutdown(Shutdown::Write)
    });
    forward(incoming, io::stdout())
}

/// Not `io::copy`: on Linux that splices, which locks the pipe against its reader while it waits for more.
fn forward(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = [0; 1 << 14];
    loop {
        let count = from.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        to.write_all(&buffer[..count])?;
        to.flush()?;
    }
}
