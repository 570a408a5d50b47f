use super::args::runs::SiteArgs;
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::engine::real_path;
use crate::finding::Finding;
use crate::layout::ROOT;
use crate::serve::reader::site::Site;
use crate::text::format::count;

pub async fn site(session: &Session, arguments: &SiteArgs) -> Result<Exit, Invalid> {
    let (out, shown) = (real_path(&session.path(&arguments.out)), arguments.out.display());
    if out.strip_prefix(&session.root).is_ok_and(|inside| inside.iter().any(|name| name == ROOT)) {
        let message = format!(
            "`{shown}` is inside `{ROOT}/`, where OpenSpec could take it for a spec or a change"
        );
        return Err(Finding::error("usage/site", message)
            .hint("choose another folder, such as `site`")
            .into());
    }
    // The check and the pages both need what git's history says, which only a lasting cache keeps.
    session.engine.facts.make_long_lived();
    let site = Site::of(&session.open(None, &[])?, arguments.suggested_links).await;
    let written =
        site.map_err(|error| format!("cannot read the project: {error}")).and_then(|site| {
            site.write_to(&out)
                .map_err(|cause| format!("cannot write the site to `{shown}`: {cause}"))?;
            Ok(site)
        });
    match written {
        Ok(site) => {
            site.problems.iter().for_each(|problem| console::warn(problem));
            console::out(&plain(format!(
                "wrote {} to {}\n",
                count(site.pages, "page"),
                arguments.out.join("index.html").display()
            )));
            Ok(Exit::Clean)
        }
        Err(message) => Ok(Exit::failed_with(&message)),
    }
}
