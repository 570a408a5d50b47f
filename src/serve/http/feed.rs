//! The source of server-sent events. It follows runs through history, so it sees those of every
//! process.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use serde_json::Value;

use tokio::task::block_in_place;

use super::api::servers;
use super::app::App;
use crate::history::{self, Filter, History, State};
use crate::storage::lock;
use crate::watch::debounce::Debouncer;
use crate::workspace::WatchSet;

const TICK: Duration = Duration::from_millis(100);
/// History is read this often even if unchanged, as a run whose process was killed changes no file.
const MAX_TRUST: Duration = Duration::from_secs(5);
/// How far back to look for runs that are under way at the start, and for runs that are undone.
const LOOK_BACK: u32 = 200;

#[derive(Clone)]
pub struct ServerEvent {
    pub name: &'static str,
    pub json: Arc<str>,
}

impl ServerEvent {
    pub fn new(name: &'static str, data: &impl Serialize) -> Self {
        Self { name, json: serde_json::to_string(data).unwrap_or_default().into() }
    }
}

struct Runs {
    newest: i64,
    /// The runs under way, each with the revision that clients last got.
    followed: HashMap<i64, i64>,
    /// The runs that clients know to be undone. An undo changes a run that has ended.
    undone: HashSet<i64>,
    stamp: Vec<(u64, SystemTime)>,
    /// Modification times are coarse, so history is read twice after a change.
    is_settled: bool,
    read_at: Instant,
}

/// Starts the feed. Clients get an event for whatever happens after this returns.
pub fn start(app: &Arc<App>) {
    let (app, mut runs) = (app.clone(), Runs::as_of_now(&app.engine.root));
    std::thread::spawn(move || {
        let mut statuses = HashMap::new();
        while !app.stop.is_cancelled() {
            std::thread::sleep(TICK);
            // An error is left for requests to report, and the feed tries again at the next change.
            let news = runs.news(&app.engine.root).unwrap_or_default();
            for news in news.into_iter().chain(server_news(&app, &mut statuses)) {
                let _ = app.events.send(news);
            }
        }
    });
}

/// Sends the event `files` when something that the reader has read is no longer as it was.
pub async fn follow_files(app: Arc<App>) {
    let (mut reads, mut debouncer) =
        (app.reads.subscribe(), Debouncer::new(&app.engine.root, false));
    loop {
        let current = reads.borrow_and_update().clone();
        block_in_place(|| debouncer.follow(&current));
        tokio::select! {
            () = app.stop.cancelled() => return,
            _ = reads.changed() => {}
            touched = debouncer.next(&current) => {
                if !block_in_place(|| current.differences(&touched)).is_empty() {
                    app.reads.send_replace(WatchSet::new(&app.engine.root));
                    app.links.outdate();
                    let _ = app.events.send(ServerEvent::new("files", &serde_json::json!({})));
                }
            }
        }
    }
}

impl Runs {
    fn as_of_now(root: &Path) -> Self {
        let filter = Filter { limit: LOOK_BACK, ..Filter::default() };
        let runs = History::read(root).and_then(|one| one.runs(&filter)).unwrap_or_default();
        let running = runs.iter().filter(|run| run.status == State::Running);
        Self {
            newest: runs.first().map_or(0, |run| run.id),
            followed: running.map(|run| (run.id, 0)).collect(),
            undone: runs.iter().filter(|run| run.undone).map(|run| run.id).collect(),
            stamp: Vec::new(),
            is_settled: false,
            read_at: Instant::now(),
        }
    }

    fn news(&mut self, root: &Path) -> Result<Vec<ServerEvent>, history::Error> {
        let stamp = History::stamp(root);
        let is_same = stamp == self.stamp;
        let is_trusted = self.followed.is_empty() || self.read_at.elapsed() < MAX_TRUST;
        if is_same && self.is_settled && is_trusted {
            return Ok(Vec::new());
        }
        (self.stamp, self.is_settled, self.read_at) = (stamp, is_same, Instant::now());
        let history = History::read(root)?;
        let latest = history.runs(&Filter { limit: LOOK_BACK, ..Filter::default() })?;
        // The database was deleted, and its ids have started over.
        if latest.first().map_or(0, |run| run.id) < self.newest {
            self.newest = 0;
            self.undone.clear();
        }
        let changed =
            history.news(self.newest, &self.followed.keys().copied().collect::<Vec<_>>())?;
        let (told, mut news) = (std::mem::take(&mut self.followed), Vec::new());
        for (run, revision) in changed {
            self.newest = self.newest.max(run.id);
            if run.status == State::Running {
                self.followed.insert(run.id, revision);
            }
            if run.status != State::Running || told.get(&run.id) != Some(&revision) {
                news.push(ServerEvent::new("run", &run));
            }
        }
        for run in latest.iter().filter(|run| run.undone) {
            if self.undone.insert(run.id) {
                news.push(ServerEvent::new("run", run));
            }
        }
        Ok(news)
    }
}

fn server_news(app: &App, told: &mut HashMap<String, Value>) -> Vec<ServerEvent> {
    let all = lock(&app.servers).upgrade();
    let Some(all) = all.filter(|_| app.events.receiver_count() > 0) else {
        told.clear();
        return Vec::new();
    };
    let changed = all.iter().filter_map(|server| {
        let now = servers::described(server);
        let before = told.insert(server.name().to_owned(), now.clone());
        (before.as_ref() != Some(&now)).then(|| ServerEvent::new("server", &now))
    });
    changed.collect()
}
