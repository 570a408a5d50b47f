//! `openspec.roots`, and what the other OpenSpec tools share to cover every root.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Builtin, WithFindings};
use crate::finding::Finding;
use crate::finding::rules::openspec::{UNREAD_ROOT, UNREAD_STORE};
use crate::layout::ROOT;
use crate::openspec::{Roots, Tree};
use crate::text::glob;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::workspace::{Author, path};

pub(super) fn roots(call: ReadContext<'_>) -> Result<Roots<'_>, Failure> {
    Ok(Roots::find(call.view, call.config)?)
}

/// The roots that a call with no change or spec is about.
pub(super) fn chosen<'a>(roots: &'a Roots, call: ReadContext) -> Result<Vec<Tree<'a>>, Failure> {
    // What a model is shown must not depend on where the command was started, or it would be paid
    // for once in each place.
    if call.view.author == Author::Model {
        return Ok(roots.every()?);
    }
    if roots.is_narrowed() {
        call.note_narrowed();
    }
    Ok(roots.chosen()?)
}

/// For a tool that has no findings, and whose list may lack something.
pub(super) fn warn_of_unread(roots: &Roots, trees: &[Tree], call: ReadContext) {
    let mut unread = roots.unread(trees);
    call.config.rules.apply(&mut unread);
    for Finding { message, hint, .. } in unread {
        call.warn(format!("{message}; {}", hint.unwrap_or_default()));
    }
}

/// Keeps the items whose path is in the top root, and says whether there were others.
pub(super) fn keep_top_root<T>(items: &mut Vec<T>, path_of: impl Fn(&T) -> &str) -> bool {
    let before = items.len();
    items.retain(|item| path::within(ROOT, path_of(item)));
    items.len() < before
}

/// Like [`keep_top_root`]. It also drops the findings about roots and stores.
pub(super) fn keep_released_findings(findings: &mut Vec<Finding>) -> bool {
    keep_top_root(findings, |finding| match &finding.path {
        _ if [UNREAD_ROOT.name, UNREAD_STORE.name].contains(&&*finding.rule) => "",
        Some(path) => path,
        None => ROOT,
    })
}

/// List the `openspec` folders that are read: the top one, and those of a monorepo's packages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRoots {
    /// Only the root that has this change, or in which it would be created.
    change: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedRoot {
    /// The `openspec` folder.
    path: String,
    /// The same as a glob that matches nothing else.
    glob: String,
    /// The folder that holds it; `.` for the top root.
    package: String,
    /// The folder of the change; null without `change`.
    change: Option<String>,
}

impl Builtin for ListRoots {
    const NAME: &'static str = "openspec.roots";
    type Output = WithFindings<Vec<ListedRoot>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let roots = roots(call)?;
            let listed = |tree: &Tree, change: Option<&str>| ListedRoot {
                path: tree.root.folder.clone(),
                glob: glob::literal(&tree.root.folder),
                package: path::or_dot(&tree.root.package).to_owned(),
                change: change.map(|name| path::join(&tree.root.changes, name)),
            };
            if let Some(change) = &self.change {
                let (tree, name) = roots.place_of_change(change)?;
                return WithFindings::attach(Ok(vec![listed(&tree, Some(&name))]), Vec::new());
            }
            let trees = chosen(&roots, call)?;
            let existing = trees.iter().filter(|tree| roots.exists(tree.root));
            let all = existing.map(|tree| listed(tree, None)).collect();
            WithFindings::attach(Ok(all), roots.unread(&trees))
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}
