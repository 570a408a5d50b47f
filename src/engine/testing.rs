//! What the unit tests of the engine and of the watcher share.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Map, Value as Json, json};
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use super::{Domain, Engine, Job, Options, Overrides, Project, Target};
use crate::config::CLIENT_MODEL;
use crate::config::Config;
use crate::event::{Event, Listener, Origin};
use crate::llm::Sampler;
use crate::storage::lock;
use crate::template::Value;
use crate::text::Source;
use crate::text::markdown::conflict::Markers;
use crate::text::merge::{Merged, Versions};
use crate::workspace::{PathPolicy, ProjectFs, WatchSet, WriteRules};

/// A project in a temporary folder, with a workflow called `main` and a [`TestModel`].
pub struct TestProject {
    _folder: TempDir,
    pub root: PathBuf,
    pub model: Arc<TestModel>,
    retries: Arc<RetryLog>,
}

/// A model that runs on tokio's clock. A prompt's first word, such as `3s`, says how long it takes,
/// and its answer repeats the prompt.
pub struct TestModel {
    started: Instant,
    /// How many of the first requests fail.
    pub failures: Mutex<usize>,
    requests: Mutex<Vec<(Duration, String)>>,
}

/// The wait that was announced before each retry.
#[derive(Default)]
struct RetryLog(Mutex<Vec<Duration>>);

impl TestProject {
    pub fn new(workflow: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let model = TestModel {
            started: Instant::now(),
            failures: Mutex::default(),
            requests: Mutex::default(),
        };
        let project = Self {
            root: dunce::canonicalize(folder.path()).unwrap(),
            _folder: folder,
            model: Arc::new(model),
            retries: Arc::default(),
        };
        project.write("specloom.yaml", "paths: { workflows: workflows }");
        project.write("workflows/main.yaml", workflow);
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    /// A run of `main` that stays out of history. It records its reads in `watch_set`, if given one.
    pub fn job(&self, options: Options, watch_set: Option<Arc<WatchSet>>) -> Job {
        let engine = Engine::new(&self.root, &NoDocuments);
        let files = engine.files().unwrap().watched_by(watch_set);
        let overrides = Overrides {
            model: Some(CLIENT_MODEL.into()),
            sampler: Some(self.model.clone()),
            ..Overrides::default()
        };
        let project = engine.open_on(Arc::new(files), overrides).unwrap();
        let mut compiled = project.compile(&[Target::Named("main".into())]);
        assert_eq!(compiled.findings, []);
        let options = Options { trigger: None, ..options };
        let (run, _) =
            Engine::start(project, compiled.program, options, self.retries.clone(), None).unwrap();
        Job { run, plan: compiled.plans.remove(0), inputs: Map::new() }
    }

    /// The time on tokio's clock since the project was made.
    pub fn elapsed(&self) -> Duration {
        self.model.started.elapsed()
    }

    pub fn retry_waits(&self) -> Vec<Duration> {
        lock(&self.retries.0).clone()
    }
}

impl TestModel {
    pub fn prompts(&self) -> Vec<String> {
        lock(&self.requests).iter().map(|(_, prompt)| prompt.clone()).collect()
    }

    /// When each request came, counted from when the project was made.
    pub fn request_times(&self) -> Vec<Duration> {
        lock(&self.requests).iter().map(|(time, _)| *time).collect()
    }
}

impl Sampler for TestModel {
    fn sample(&self, parameters: Json) -> BoxFuture<'_, Result<Json, String>> {
        Box::pin(async move {
            let prompt = parameters["messages"][0]["content"]["text"].as_str().unwrap();
            let earlier_requests = lock(&self.requests).len();
            lock(&self.requests).push((self.started.elapsed(), prompt.to_owned()));
            sleep(humantime::parse_duration(prompt.split(' ').next().unwrap()).unwrap()).await;
            if earlier_requests < *lock(&self.failures) {
                return Err("the model is overloaded".into());
            }
            Ok(json!({"content": {"type": "text", "text": prompt}}))
        })
    }
}

impl Listener for RetryLog {
    fn on_event(&self, _: &Origin, event: &Event) {
        if let Event::Retrying { wait, .. } = event {
            lock(&self.0).push(*wait);
        }
    }
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// The domain of a project that holds no documents.
pub struct NoDocuments;

impl WriteRules for NoDocuments {
    fn folders(&self) -> Vec<String> {
        Vec::new()
    }

    fn veto(&self, _: &str) -> Option<String> {
        None
    }
}

impl Domain for NoDocuments {
    fn write_rules(&self, _: Arc<ProjectFs>, _: PathPolicy, _: Arc<Config>) -> Box<dyn WriteRules> {
        Box::new(Self)
    }

    fn may_be_package(&self, _: &str) -> bool {
        false
    }

    fn generated_workflows(&self) -> &'static [&'static str] {
        &[]
    }

    fn generate(&self, name: &str, _: &Project, _: &Map<String, Json>) -> Result<Source, String> {
        Err(format!("`{name}` is not a generated workflow"))
    }

    fn excuse(&self, _: &Project, _: &mut [crate::finding::Finding], _: &[&str], _: bool) {}

    fn merge(&self, _: &str, _: Versions<&str>, _: &Markers) -> Option<Merged> {
        None
    }

    fn label_field(&self, _: &Value) -> Option<&'static str> {
        None
    }
}
