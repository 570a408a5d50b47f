//! Checks each snapshot, and publishes the findings: first the edited file's own, and then all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::snapshot::Snapshot;
use super::text::Range;
use super::{following, transport, yaml};
use crate::adr::{self, Log};
use crate::engine::{Engine, Job, Options, Project, RunStatus};
use crate::finding::rules::adr::{EMPTY_SCOPE, FORBIDDEN, INVALID_SCOPE};
use crate::finding::{self, Finding, Level};
use crate::openspec::{Roots, validate};
use crate::storage::lock;
use crate::text::glob::Globs;
use crate::trace::Sources;
use crate::workspace::{ReadTask, View, WatchSet, path};

/// What has been sent to the client, so that nothing is sent twice.
#[derive(Default)]
struct Publisher {
    /// Each file's last message, by its path.
    sent: HashMap<String, Value>,
    warnings: BTreeSet<String>,
}

pub async fn keep_current(project: watch::Sender<Arc<Snapshot>>) {
    let mut snapshots = project.subscribe();
    let root = snapshots.borrow().served.engine.root.clone();
    let (reads, receiver) = watch::channel(WatchSet::new(&root));
    tokio::spawn(following::follow(project, receiver));
    let publisher = Arc::new(tokio::sync::Mutex::new(Publisher::default()));
    loop {
        let (snapshot, watch_set) = (snapshots.borrow_and_update().clone(), WatchSet::new(&root));
        let (publisher, reads) = (publisher.clone(), reads.clone());
        // On a task of its own, a check can be dropped at the next edit, and cannot end this loop.
        let checking = tokio::spawn(async move {
            publisher.lock().await.check(&snapshot, &watch_set).await;
            reads.send_replace(watch_set);
        });
        if snapshots.changed().await.is_err() {
            return;
        }
        checking.abort();
    }
}

impl Publisher {
    async fn check(&mut self, snapshot: &Arc<Snapshot>, watch_set: &Arc<WatchSet>) {
        let started = snapshot.open(Some(watch_set)).and_then(|(project, errors)| {
            Ok((Engine::quiet_check(project.clone(), Options::default())?, project, errors))
        });
        let (job, project, mut findings) = match started {
            Ok(started) => started,
            Err(errors) => {
                let failure = obstacle(&errors);
                return self.publish_all(snapshot, errors, failure);
            }
        };
        if let Some(edited) = &snapshot.edited {
            block_in_place(|| self.publish_own(snapshot, &project, &job, edited));
        }
        let report = job.execute(&CancellationToken::new()).await;
        let mut failure =
            report.step_errors().next().map(|error| format!("the check is not complete: {error}"));
        if report.status == RunStatus::Invalid {
            failure = obstacle(&report.findings);
        }
        findings.extend(report.findings);
        findings.extend(project.compile(&yaml::open_workflows(snapshot, &project)).findings);
        finding::sort(&mut findings);
        self.publish_all(snapshot, findings, failure);
        // The first graph is begun before anyone waits for it.
        if snapshot.served.links.is_empty()
            && snapshot.documents.keys().any(|path| Sources::is_source(path))
            && let Ok(unwatched) = snapshot.project()
        {
            snapshot.served.links.latest(&unwatched);
        }
    }

    /// Replaces the findings that the file's own text decides, and leaves the others for the check.
    fn publish_own(&mut self, snapshot: &Snapshot, project: &Project, job: &Job, file: &str) {
        let own = if let Some(workflow) =
            yaml::workflow_of(project, file).filter(|_| snapshot.documents.contains_key(file))
        {
            Some(("workflow/", project.compile(&[workflow]).findings))
        } else if job.plan.is_bundled() {
            let task = ReadTask::new(&project.view(), false);
            task.job(|view| own_findings(project, view, file))()
                .map(|(family, found)| (family, job.as_reported(found)))
        } else {
            None
        };
        let Some((family, mut findings)) = own else { return };
        findings.retain(|finding| finding.path.as_deref() == Some(file));
        let is_kept = |one: &&Finding| {
            !one.rule.starts_with(family)
                || [EMPTY_SCOPE.name, FORBIDDEN.name, INVALID_SCOPE.name].contains(&&*one.rule)
        };
        findings.extend(
            lock(&snapshot.served.published)
                .get(file)
                .into_iter()
                .flatten()
                .filter(is_kept)
                .cloned(),
        );
        finding::sort(&mut findings);
        self.publish(snapshot, file, findings);
    }

    /// A finding with no file is shown as a message, once while it lasts. So is a `failure`, since no
    /// findings would look like a clean project.
    fn publish_all(
        &mut self,
        snapshot: &Snapshot,
        findings: Vec<Finding>,
        failure: Option<String>,
    ) {
        let mut warnings = BTreeSet::from_iter(failure);
        let mut by_path: BTreeMap<String, Vec<Finding>> =
            self.sent.keys().map(|path| (path.clone(), Vec::new())).collect();
        by_path.extend(snapshot.documents.keys().map(|path| (path.clone(), Vec::new())));
        for finding in findings {
            match finding.path.as_deref().map(path::normalize) {
                Some(Ok(path)) => by_path.entry(path).or_default().push(finding),
                _ if finding.level == Level::Error && warnings.is_empty() => {
                    warnings.insert(finding.as_text());
                }
                _ => {}
            }
        }
        for (path, findings) in by_path {
            self.publish(snapshot, &path, findings);
        }
        warnings.difference(&self.warnings).for_each(|warning| transport::show_warning(warning));
        self.warnings = warnings;
    }

    fn publish(&mut self, snapshot: &Snapshot, path: &str, findings: Vec<Finding>) {
        let (document, mut published) =
            (snapshot.documents.get(path), lock(&snapshot.served.published));
        let was_open = self.sent.get(path).is_some_and(|sent| sent.get("version").is_some());
        // Placing a closed file's findings takes reading it.
        if document.is_none()
            && !was_open
            && published.get(path).map_or(findings.is_empty(), |old| *old == findings)
        {
            return;
        }
        let diagnostics =
            Vec::from_iter(findings.iter().map(|finding| diagnostic(snapshot, path, finding)));
        let mut message = json!({"uri": snapshot.uri(path), "diagnostics": diagnostics});
        if let Some(version) = document.and_then(|document| document.version) {
            message["version"] = version.into();
        }
        published.insert(path.to_owned(), findings);
        if self.sent.get(path) != Some(&message) {
            transport::notify("textDocument/publishDiagnostics", message.clone());
            self.sent.insert(path.to_owned(), message);
        }
    }
}

fn obstacle(errors: &[Finding]) -> Option<String> {
    let first = errors.first()?;
    Some(format!(
        "nothing is checked until this is mended: {}{}",
        first.place_prefix(),
        first.message
    ))
}

/// The family of rules that judges a spec, a change or a decision record alone, with its findings.
fn own_findings(
    project: &Project,
    view: &View,
    file: &str,
) -> Option<(&'static str, Vec<Finding>)> {
    if !Globs::new(["**/*.{md,markdown,mdx,adoc,rst}"]).ok()?.matches(file) {
        return None;
    }
    let roots = Roots::find(view, &project.config).ok()?;
    let trees = roots.every().ok()?;
    let in_root = trees.iter().find_map(|tree| {
        if let Some(name) = tree.root.spec_at(file) {
            return Some((tree, validate::spec(tree, name)));
        }
        let name = tree.root.change_at(file)?.0;
        Some((tree, validate::change(tree, &*tree.change(name).ok()?)))
    });
    let (family, mut findings) = match in_root {
        Some((tree, mut findings)) => {
            tree.apply_own_rules(&mut findings);
            ("openspec/", findings)
        }
        None => {
            let log = Log::whole(view, &project.config);
            log.records().find(|record| record.path == file)?;
            let mut findings = adr::lint(view, &log);
            roots.sift(&mut findings);
            ("adr/", findings)
        }
    };
    findings.retain(|finding| finding.path.as_deref() == Some(file));
    view.add_ranges(&mut findings);
    findings.iter_mut().for_each(Finding::add_postscript_to_hint);
    Some((family, findings))
}

pub fn range_of(snapshot: &Snapshot, path: &str, finding: &Finding) -> Range {
    let text = snapshot.text(path);
    match finding.details.range {
        Some(range) => text.range(range),
        None => text.whole_line(finding.line.unwrap_or(1).saturating_sub(1)),
    }
}

pub fn diagnostic(snapshot: &Snapshot, path: &str, finding: &Finding) -> Value {
    let severity = match finding.level {
        Level::Error => 1,
        Level::Warning => 2,
        Level::Note => 3,
    };
    let related = finding.details.related.iter().map(|one| json!({"location": snapshot.location(&one.path, Some(one.range)), "message": one.message}));
    let hint = finding.hint.as_ref().map_or_else(String::new, |hint| format!("\n{hint}"));
    json!({
        "range": range_of(snapshot, path, finding),
        "severity": severity,
        "code": finding.rule,
        "source": "specloom",
        "message": finding.headline() + &hint,
        "relatedInformation": related.collect::<Value>(),
    })
}
