//! `--client-files`: running on what the client has sent, and asking for what is lacking.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::calling::CallResult;
use super::channel::ClientChannel;
use super::{Shared, unreadable};
use crate::engine::Project;
use crate::finding::Finding;
use crate::storage::lock;
use crate::text::schema::{self, Validator};
use crate::tools::RunControl;
use crate::workspace::{Batch, Cache, ClientFs, Needs, ProjectFs, Reachable};

pub const TOOL: &str = "fs.cache_file";
pub const INSTRUCTIONS: &str = " This server cannot see the project's files: send them with `fs.cache_file` \
    when a result has `needs`, and again when they change. It writes nothing: apply the diffs under `writes`.";
pub const UNSEEN: &str = "only `openspec/`, `.adr/`, `specs/` and the templates were seen, so packages' roots \
    and decision records elsewhere, as in `docs/adr`, were left out; `permissions.read` in the server's specloom.yaml adds folders";
const HOW_TO_SEND: &str = "Send these with `fs.cache_file`. For each of `files`: its `path`, `version` and \
    `content`, or `absent: true`. For each of `folders`: its name under `folders`, and the `path` and `version` \
    of every file below it under `files`.";

#[derive(Default)]
pub struct ClientFiles {
    cache: Mutex<Cache>,
    /// Set once the client has declined the form for files. A person may see it, and should be
    /// asked only once.
    has_declined: AtomicBool,
}

pub fn description() -> Value {
    let mut input = schema::for_input::<Batch>();
    let about = input.as_object_mut().and_then(|root| root.shift_remove("description"));
    json!({"name": TOOL, "description": about, "inputSchema": input, "annotations": {"idempotentHint": true}})
}

impl ClientFiles {
    pub fn take(&self, project: &Project, arguments: Value) -> CallResult {
        let taken = || -> Result<Value, String> {
            Validator::new(schema::for_input::<Batch>())?.validate(&arguments)?;
            let batch = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
            let mut cache = lock(&self.cache);
            let check_read = |path: &str| project.fence.check_read(path, || false);
            let refused = cache.take(batch, &Reachable::new(&project.config)?, check_read)?;
            Ok(json!({"files": cache.count(), "bytes": cache.bytes(), "refused": refused}))
        };
        taken().map_or_else(CallResult::Failure, |result| CallResult::Data(result, false))
    }

    /// Runs until nothing is lacking. What an earlier try has paid for is reused.
    pub async fn run<F: Future<Output = Result<CallResult, Vec<Finding>>>>(
        &self,
        shared: &Shared,
        project: &Project,
        channel: &ClientChannel,
        run: impl Fn(ProjectFs, Arc<RunControl>) -> F,
    ) -> Result<CallResult, Vec<Finding>> {
        let reachable = Reachable::new(&project.config).map_err(unreadable)?;
        let mut asked = Needs::default();
        loop {
            let (control, needs) =
                (Arc::new(RunControl::discovery_only()), Arc::new(Mutex::default()));
            let (held, cache) = (control.clone(), lock(&self.cache).clone());
            let on_miss = Box::new(move || held.supersede());
            let client_files =
                ClientFs { cache, reachable: reachable.clone(), needs: needs.clone(), on_miss };
            let disk = shared
                .settings
                .engine
                .files()?
                .with_client_files(client_files)
                .map_err(|cause| unreadable(cause.to_string()))?;
            let outcome = run(disk, control).await;
            let needs = lock(&needs).clone();
            if needs.is_empty() {
                return outcome;
            }
            let trouble = match needs == asked {
                true => Err(None),
                false => self.ask(project, channel, &needs).await,
            };
            if let Err(trouble) = trouble {
                let message =
                    format!("{}{HOW_TO_SEND} Then call again.", trouble.unwrap_or_default());
                return Ok(CallResult::Data(
                    json!({"status": "needs_files", "needs": needs, "message": message}),
                    true,
                ));
            }
            asked = needs;
        }
    }

    /// The error says what was wrong with the answer, if there was one.
    async fn ask(
        &self,
        project: &Project,
        channel: &ClientChannel,
        needs: &Needs,
    ) -> Result<(), Option<String>> {
        if !channel.can_elicit || self.has_declined.load(Relaxed) {
            return Err(None);
        }
        let field =
            json!({"type": "string", "description": format!("The arguments of `{TOOL}`, as JSON")});
        let form = json!({
            "mode": "form",
            "message": format!("specloom needs files: {}. Decline to have them sent with `{TOOL}`.", json!(needs)),
            "requestedSchema": {"type": "object", "properties": {"files": field}, "required": ["files"]},
            "_meta": {"specloom/needs": needs},
        });
        let Some(filled) =
            channel.interrupt.run_until_cancelled(channel.elicit(form)).await.flatten()
        else {
            self.has_declined.fetch_or(!channel.interrupt.is_cancelled(), Relaxed);
            return Err(None);
        };
        let batch = serde_json::from_str(filled["files"].as_str().unwrap_or_default());
        match batch.map(|batch| self.take(project, batch)) {
            Ok(CallResult::Failure(why)) => Err(Some(format!("The answer was refused: {why}. "))),
            Err(why) => Err(Some(format!("The answer was not JSON: {why}. "))),
            Ok(_) => Ok(()),
        }
    }
}
