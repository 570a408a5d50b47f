use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use crate::event::Access;
use crate::openspec::Roots;
use crate::openspec::mend::{Addition, mended};
use crate::text::diff;
use crate::tools::{Failure, ToolContext};
use crate::workspace::path;

/// Put a purpose, a statement or a scenario where a spec or a delta lacks one, and give the diff. Text that fills no gap, or brings a fault, is refused.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mend {
    /// The spec's or the delta's file.
    path: String,
    /// What to put in.
    additions: Vec<Addition>,
    /// Change the file too.
    #[serde(default)]
    write: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Mended {
    /// A unified diff.
    diff: String,
}

impl Builtin for Mend {
    const NAME: &'static str = "openspec.mend";
    const ACCESS: Access = Access::Writes;
    type Output = Mended;

    async fn run(self, call: ToolContext<'_>) -> Result<Mended, Failure> {
        let file = path::normalize(&self.path)?;
        let roots = Roots::find(call.view, call.config())?;
        let tree = roots.every()?.into_iter().find(|tree| path::within(&tree.root.folder, &file));
        let unknown = || Failure::refused(format!("`{file}` is no spec and no delta"));
        let tree = tree.filter(|_| file.ends_with("/spec.md")).ok_or_else(unknown)?;
        let page = tree.page(&file)?.ok_or_else(unknown)?;
        let text =
            mended(&page, path::within(&tree.root.changes, &file), &self.additions, tree.words)?;
        if self.write {
            call.transaction.write_text(&file, &text)?;
        }
        let names = (&*format!("a/{file}"), &*format!("b/{file}"));
        Ok(Mended { diff: diff::unified(&page.source.text, &text, Some(names)) })
    }
}
