use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Builtin;
use crate::adr::{self, Citation, Log, Record, Rewritten, Scopes, Status};
use crate::event::Access;
use crate::finding::rules::adr::{
    EMPTY_SCOPE, OUTDATED_INDEX, PASSED_OVER, REJECTED_SUCCESSOR, UNMARKED_PREDECESSOR,
    UNREAD_FOLDER,
};
use crate::finding::{self, Finding};
use crate::openspec::Roots;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::trace;
use crate::workspace::Period;

impl From<adr::Error> for Failure {
    fn from(error: adr::Error) -> Self {
        match error {
            adr::Error::Workspace(error) => error.into(),
            adr::Error::Refused(message) => message.into(),
        }
    }
}

/// A record's path from the project's root, or its number.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum PathOrNumber {
    Number(u64),
    Path(String),
}

impl PathOrNumber {
    fn into_text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Path(path) => path,
        }
    }
}

/// List the project's architecture decision records, sorted by path.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Leave out those that are proposed, rejected, deprecated or superseded.
    #[serde(default)]
    in_force: bool,
    /// Only this folder, from the project's root. Leave it out for every folder of records.
    dir: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    path: String,
    /// The number in the file's name.
    number: Option<u64>,
    /// Without its number.
    title: String,
    status: Option<Status>,
    /// The status in the record's own words.
    status_text: Option<String>,
    /// YYYY-MM-DD.
    date: Option<String>,
    /// The paths of the records that it replaces.
    supersedes: Vec<String>,
    /// The paths of the records that replace it.
    superseded_by: Vec<String>,
    /// Its front matter and other metadata.
    fields: Map<String, Value>,
}

/// Reads the log for a tool that has no findings, and warns of what it lacks.
pub(super) fn read_log(call: ReadContext, dir: Option<&str>) -> Result<Arc<Log>, Failure> {
    let log = Log::read(call.view, call.config, dir)?;
    let unread = log.records().filter_map(|record| record.unreadable.as_ref());
    for cause in unread.chain(log.obstacles().map(|(_, cause)| cause)) {
        call.warn(cause);
    }
    let mut unread = adr::unread_folders(&log);
    call.config.rules.apply(&mut unread);
    for finding in unread {
        call.warn(format!("{}{}", finding.place_prefix(), finding.message));
    }
    Ok(log)
}

impl Builtin for List {
    const NAME: &'static str = "adr.list";
    type Output = Vec<Listed>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let log = read_log(call, self.dir.as_deref())?;
            let wanted = log.records().filter(|record| !self.in_force || record.is_in_force());
            Ok(wanted.map(Listed::from).collect())
        })
        .await
    }
}

impl From<&Record> for Listed {
    fn from(record: &Record) -> Self {
        Self {
            path: record.path.clone(),
            number: record.name.number,
            title: record.title(),
            status: record.status(),
            status_text: record.status_text(),
            date: record.date.clone(),
            supersedes: record.supersedes.clone(),
            superseded_by: record.superseded_by.clone(),
            fields: record.metadata(),
        }
    }
}

/// List the decision records that are past being proposed. Under `--since`, only those that are new or have a new status since then.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decided {}

impl Builtin for Decided {
    const NAME: &'static str = "adr.decided";
    type Output = Vec<Listed>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(|call| {
            let (log, period) = (read_log(call, None)?, Period::of(call.view, None)?);
            let then = period
                .as_ref()
                .and_then(|period| Some(Log::whole(period.then.as_ref()?, call.config)));
            // A record that was only moved or renumbered keeps its title.
            let earlier: HashSet<_> = then
                .iter()
                .flat_map(|log| log.records())
                .flat_map(|one| [one.path.clone(), one.title()].map(|name| (name, one.status())))
                .collect();
            let is_new = |one: &&Record| {
                let was_so = |name| earlier.contains(&(name, one.status()));
                period.as_ref().is_none_or(|period| {
                    period.brought(one.date.as_deref(), |_| {
                        was_so(one.path.clone()) || was_so(one.title())
                    })
                })
            };
            let decided = log.records().filter(|record| record.status() != Some(Status::Proposed));
            Ok(decided.filter(is_new).map(Listed::from).collect())
        })
        .await
    }
}

/// Check the decision records: their numbers, supersession, links and index.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lint {
    /// Only this folder, from the project's root. Leave it out for every folder of records.
    dir: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Linted {
    /// The folders of records that were found.
    folders: Vec<String>,
    /// The patterns that were looked for.
    searched: Vec<String>,
    /// How many records were read.
    records: usize,
    findings: Vec<Finding>,
}

impl Builtin for Lint {
    const NAME: &'static str = "adr.lint";
    type Output = Linted;

    async fn run(self, call: ToolContext<'_>) -> Result<Linted, Failure> {
        call.read(move |call| {
            let log = Log::read(call.view, call.config, self.dir.as_deref())?;
            let mut findings = adr::lint(call.view, &log);
            // A fault in a root is for the OpenSpec tools to report.
            if !findings.is_empty()
                && self.dir.is_none()
                && let Ok(roots) = Roots::find(call.view, call.config)
            {
                roots.sift(&mut findings);
            }
            if call.with_fixes {
                call.config.rules.apply(&mut findings);
                adr::add_fixes(call.view, &log, &mut findings);
            }
            let mut scopes = Scopes::read(call.view, &log, &call.config.adr)?;
            findings.extend(trace::enforce(call.view, &log, &scopes, call.with_fixes));
            findings.append(&mut scopes.findings);
            if self.dir.is_none() && call.config.package.is_empty() {
                findings.extend(Scopes::strays(&log, &call.config.adr));
            }
            finding::sort(&mut findings);
            for (path, why) in log.other_files() {
                call.remark(format!("`{path}` is not a record: {why}"));
            }
            Ok(Linted {
                folders: log.folders(),
                searched: self.dir.map_or_else(|| adr::searched(call.config), |dir| vec![dir]),
                records: log.records().filter(|record| record.unreadable.is_none()).count(),
                findings,
            })
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn reduce_to_released(Linted { findings, .. }: &mut Linted) -> bool {
        let before = findings.len();
        let newer = [
            EMPTY_SCOPE,
            PASSED_OVER,
            UNREAD_FOLDER,
            OUTDATED_INDEX,
            REJECTED_SUCCESSOR,
            UNMARKED_PREDECESSOR,
        ]
        .map(|rule| rule.name);
        findings.retain(|one| !newer.contains(&&*one.rule));
        findings.len() < before
    }
}

/// Start a decision record, numbered, named and laid out like the others in its folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct New {
    /// The decision in a few words, without a number.
    title: String,
    /// The folder, from the project's root. Needed only where the project has several.
    dir: Option<String>,
    /// The default is `proposed`.
    status: Option<String>,
    /// YYYY-MM-DD. The default is today.
    date: Option<String>,
    /// The path or number of a record that this one replaces. That record is marked superseded once this one is accepted.
    supersedes: Option<PathOrNumber>,
}

#[derive(Serialize, JsonSchema)]
pub struct Created {
    path: String,
    /// Null where records are not numbered.
    number: Option<u64>,
    title: String,
    /// The lines that still cite a record that has been superseded now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cited_by: Vec<Citation>,
}

impl Builtin for New {
    const NAME: &'static str = "adr.new";
    const ACCESS: Access = Access::Writes;
    type Output = Created;

    async fn run(self, call: ToolContext<'_>) -> Result<Created, Failure> {
        let supersedes = self.supersedes.map(PathOrNumber::into_text);
        let request = adr::Request {
            title: &self.title,
            dir: self.dir.as_deref(),
            status: self.status.as_deref(),
            date: self.date.as_deref(),
            supersedes: supersedes.as_deref(),
        };
        let (record, Rewritten { citations, .. }) =
            adr::create(call.transaction, call.config(), &request)?;
        let (number, title) = (record.name.number, record.title());
        Ok(Created { number, title, path: record.path, cited_by: citations })
    }

    fn reduce_to_released(created: &mut Created) -> bool {
        !std::mem::take(&mut created.cited_by).is_empty()
    }
}

/// Change a decision record's status in place, and leave the rest of it as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetStatus {
    /// The record's path from the project's root, or its number.
    adr: PathOrNumber,
    /// `proposed`, `accepted`, `rejected`, `deprecated`, `superseded`, or words of your own.
    status: String,
    /// With `superseded`: the path or number of the successor. Each is given a link to the other.
    by: Option<PathOrNumber>,
    /// The folder in which numbers are looked up, where the project has several.
    dir: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    /// The paths that changed; none if they said this already.
    changed: Vec<String>,
    /// The lines that still cite a record that has been superseded now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cited_by: Vec<Citation>,
}

impl Builtin for SetStatus {
    const NAME: &'static str = "adr.set_status";
    const ACCESS: Access = Access::Writes;
    type Output = Changed;

    async fn run(self, call: ToolContext<'_>) -> Result<Changed, Failure> {
        let log = Log::read(call.view, call.config(), self.dir.as_deref())?;
        let (record, by) = (self.adr.into_text(), self.by.map(PathOrNumber::into_text));
        let Rewritten { paths, citations } =
            adr::set_status(call.transaction, &log, &record, &self.status, by.as_deref())?;
        Ok(Changed { changed: paths, cited_by: citations })
    }

    fn reduce_to_released(changed: &mut Changed) -> bool {
        !std::mem::take(&mut changed.cited_by).is_empty()
    }
}
