//! The watcher's loop, on tokio's paused clock. It polls, as real file events do not follow that
//! clock.

use std::fs;

use tokio::time::sleep;

use super::*;
use crate::engine::Options;
use crate::engine::testing::{TestProject, seconds};

const NOTE: &str = "docs/note.md";
const ECHO: &str = r#"steps:
  echo: { tool: core.value, with: { value: "{{ 'docs/note.md' | read }}" } }
outputs: { text: "{{ steps.echo.output }}" }"#;
/// The note is the prompt, and so says how long the model takes.
const ASK: &str = r#"steps:
  lint: { tool: core.report, with: { findings: [{ message: "saw {{ 'docs/note.md' | read }}" }] } }
  ask: { needs: lint, llm: { prompt: "{{ 'docs/note.md' | read }}" } }
outputs: { text: "{{ steps.ask.output }}" }"#;

struct TestHost<'a> {
    project: &'a TestProject,
    /// A line for each notice but `Watching`.
    log: Vec<String>,
    /// Whether to change the note after each run, as a formatter would.
    reformats: bool,
}

impl Host for TestHost<'_> {
    fn prepare(
        &mut self,
        _: &Changes,
        watch_set: &Arc<WatchSet>,
        control: &Arc<RunControl>,
    ) -> Result<Job, Box<Report>> {
        let options = Options { control: control.clone(), ..Options::default() };
        Ok(self.project.job(options, Some(watch_set.clone())))
    }

    fn on_event(&mut self, notice: Notice) {
        let line = match notice {
            Notice::Finished(_, report) => format!("finished {}", report.outputs["text"]),
            Notice::HeldBack(_, findings) => {
                let messages: Vec<_> = findings.into_iter().map(|one| one.message).collect();
                format!("held back: {}", messages.join(", "))
            }
            Notice::Superseded => "superseded".into(),
            Notice::Drained(_) => "drained".into(),
            Notice::Paused(changes) => format!("paused by {:?}", changes.keys()),
            Notice::Polling(fault) => fault,
            Notice::Watching { .. } => {
                if self.reformats {
                    let text = fs::read_to_string(self.project.root.join(NOTE)).unwrap();
                    self.project.write(NOTE, &format!("{text}f"));
                }
                return;
            }
        };
        self.log.push(line);
    }
}

impl<'a> TestHost<'a> {
    fn new(project: &'a TestProject) -> Self {
        Self { project, log: Vec::new(), reformats: false }
    }

    /// Watches for ten minutes, and returns the log. Each save is its second, its path and its text.
    async fn watch(mut self, model_delay: Duration, saves: &[(u64, &str, &str)]) -> Vec<String> {
        let (project, interrupt) = (self.project, CancellationToken::new());
        let editing = async {
            for (second, path, text) in saves {
                sleep(seconds(*second) - project.elapsed()).await;
                project.write(path, text);
            }
            sleep(seconds(600) - project.elapsed()).await;
            interrupt.cancel();
        };
        let settings = Settings { polls: true, model_delay };
        tokio::join!(watch(&project.root, settings, &mut self, &interrupt), editing);
        self.log
    }
}

fn project(workflow: &str, note: &str) -> TestProject {
    let project = TestProject::new(workflow);
    project.write(NOTE, note);
    project
}

#[tokio::test(start_paused = true)]
async fn only_a_change_to_what_the_run_read_starts_another() {
    let project = project(ECHO, "one");
    let saves = [(5, "docs/other.md", "unread"), (10, NOTE, "one"), (15, NOTE, "two")];
    let log = TestHost::new(&project).watch(Duration::ZERO, &saves).await;
    assert_eq!(log, [r#"finished "one""#, r#"finished "two""#]);
}

#[tokio::test(start_paused = true)]
async fn after_a_save_the_model_waits_and_the_findings_so_far_are_shown() {
    let project = project(ASK, "1s one");
    let log = TestHost::new(&project).watch(seconds(20), &[(5, NOTE, "1s two")]).await;
    assert_eq!(log, [r#"finished "1s one""#, "held back: saw 1s two", r#"finished "1s two""#]);
    // The first run does not wait, and a poll finds the save within its second.
    let asked_at: Vec<u64> = project.model.request_times().iter().map(Duration::as_secs).collect();
    assert_eq!(asked_at, [0, 25]);
}

#[tokio::test(start_paused = true)]
async fn a_save_during_the_delay_cancels_the_request_and_starts_the_delay_again() {
    let project = project(ASK, "1s one");
    let saves = [(5, NOTE, "1s draft"), (15, NOTE, "1s final")];
    let log = TestHost::new(&project).watch(seconds(20), &saves).await;
    assert!(log.contains(&"superseded".to_owned()), "{log:?}");
    assert_eq!(project.model.prompts(), ["1s one", "1s final"]);
    assert_eq!(project.model.request_times()[1].as_secs(), 35);
}

#[tokio::test(start_paused = true)]
async fn a_newer_save_does_not_wait_for_a_request_in_flight_whose_answer_is_kept() {
    let project = project(ASK, "60s slow");
    let saves = [(5, NOTE, "1s quick"), (100, NOTE, "60s slow")];
    let log = TestHost::new(&project).watch(Duration::ZERO, &saves).await;
    assert_eq!(log, ["superseded", r#"finished "1s quick""#, "drained", r#"finished "60s slow""#]);
    assert_eq!(project.model.prompts(), ["60s slow", "1s quick"]);
}

#[tokio::test(start_paused = true)]
async fn the_watcher_pauses_when_a_program_keeps_changing_what_the_run_writes() {
    let workflow = r#"steps:
  add: { tool: fs.write_file, with: { path: docs/note.md, content: "{{ 'docs/note.md' | read }}r" } }
outputs: { text: done }"#;
    let project = project(workflow, "");
    let host = TestHost { reformats: true, ..TestHost::new(&project) };
    let log = host.watch(Duration::ZERO, &[]).await;
    assert_eq!(log.last().unwrap(), r#"paused by ["docs/note.md"]"#);
    let rounds = "rf".repeat(MAX_SELF_TRIGGERED + 1);
    assert_eq!(fs::read_to_string(project.root.join(NOTE)).unwrap(), rounds);
}
