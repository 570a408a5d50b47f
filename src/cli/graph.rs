use super::args::{GraphArgs, GraphFormat};
use super::session::{Session, sound};
use super::{Exit, Invalid, console};
use crate::workflow::draw;

pub fn graph(session: &Session, arguments: &GraphArgs) -> Result<Exit, Invalid> {
    let targets = [session.target(&arguments.workflow)?];
    let compiled = sound(session.open(None, &targets)?.compile(&targets))?;
    let draw = match arguments.format {
        GraphFormat::Text => draw::text,
        GraphFormat::Mermaid => draw::mermaid,
        GraphFormat::Dot => draw::dot,
    };
    compiled.plans.iter().for_each(|plan| console::out(&console::plain(draw(plan))));
    Ok(Exit::Clean)
}
