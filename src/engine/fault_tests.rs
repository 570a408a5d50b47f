//! A kill, a full disk and a person's edit, at each stage of a run's commits and effects. After the
//! next run nothing may be lost or done twice.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::testing::NoDocuments;
use super::{Options, Overrides, Project, Report, Run, RunStatus, Target};
use crate::event::NullListener;
use crate::storage::faults;
use crate::workspace::ProjectFs;

type Files = BTreeMap<String, String>;

/// Every write builds on the file's text, so that doing it twice, or over an edit, shows.
const OUTER: &str = r#"
steps:
  direct: { once: k, tool: http.request, with: { method: POST, url: URL/direct } }
  stamp:
    needs: direct
    once: k
    tool: fs.write_file
    with: { path: docs/stamp, content: "{{ 'docs/stamp' | read }}+" }
  all: { needs: stamp, once: k, tool: workflow.inner }
  index:
    needs: all
    generates: out/index
    tool: fs.write_file
    with: { path: out/index, content: "{{ 'source' | read }}" }
"#;
const INNER: &str = r#"
steps:
  early: { tool: fs.write_file, with: { path: docs/early, content: "{{ 'docs/early' | read }}+" } }
  tell:
    needs: early
    for_each: [twice, twice]
    tool: http.request
    with: { method: POST, url: "URL/{{ item }}" }
  copy: { needs: tell, tool: fs.write_file, with: { path: docs/new/moved, content: "{{ 'docs/moved' | read }}" } }
  remove: { needs: copy, tool: fs.delete_file, with: { path: docs/moved } }
  late: { needs: tell, tool: fs.write_file, with: { path: docs/late, content: "{{ 'docs/late' | read }}+" } }
"#;
const EFFECTS: [(&str, usize); 2] = [("/direct", 1), ("/twice", 2)];
const EDIT: &str = "(edit)";

struct Server {
    address: String,
    received: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let received = Arc::<Mutex<Vec<String>>>::default();
        let log = received.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                log.lock().unwrap().extend(
                    head.first().and_then(|line| line.split(' ').nth(1)).map(str::to_owned),
                );
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
            }
        });
        Self { address, received }
    }

    /// A new project, for which nothing has been received.
    fn project(&self) -> TempDir {
        self.received.lock().unwrap().clear();
        let url = format!("http://{}", self.address);
        let config = format!("permissions: {{ hosts: ['{}'], write: [out] }}", self.address);
        let (outer, inner) = (OUTER.replace("URL", &url), INNER.replace("URL", &url));
        let own = [
            ("specloom.yaml", config),
            ("workflows/w.yaml", outer),
            ("workflows/inner.yaml", inner),
        ];
        let texts = ["docs/stamp", "docs/early", "docs/moved", "docs/late", "source"];
        let files = own.into_iter().chain(texts.map(|path| (path, "text".to_owned())));
        copy_of(&files.map(|(path, text)| (path.to_owned(), text)).collect())
    }
}

fn copy_of(files: &Files) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = folder.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
    }
    folder
}

fn files_below(root: &Path, folder: &str) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let path = crate::workspace::path::join(folder, &entry.file_name().to_string_lossy());
        match fs::read_to_string(entry.path()) {
            Ok(text) => drop(files.insert(path, text)),
            Err(_) => files.extend(files_below(root, &path)),
        }
    }
    files
}

fn run(root: &Path) -> Report {
    let disk = Arc::new(ProjectFs::open(&dunce::canonicalize(root).unwrap()).unwrap());
    let project = Arc::new(
        Project::open(disk, Overrides::default(), &NoDocuments, "", &Arc::default()).unwrap(),
    );
    project.recover().unwrap();
    let compiled = project.compile(&[Target::Named("w".into())]);
    let options = Options { trigger: None, ..Options::default() };
    let run = Run::new(project, compiled.program, options, Arc::new(NullListener), None);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (inputs, interrupt) = (serde_json::Map::new(), CancellationToken::new());
    runtime.block_on(run.execute(&compiled.plans[0], &inputs, &interrupt))
}

/// Runs the project with `fault`, which is given the number of each stage that the run passes.
fn run_with(root: &Path, mut fault: impl FnMut(usize) -> io::Result<()> + 'static) -> usize {
    let stages = Rc::new(Cell::new(0));
    let counter = stages.clone();
    faults::inject(move || fault(counter.replace(counter.get() + 1)), || run(root));
    stages.get()
}

/// Calls `trial` for each stage, on both kinds of file system. It returns whether the work was completed.
fn at_each_stage(mut trial: impl FnMut(&Server, usize) -> bool) {
    let server = Server::start();
    for has_plain_renames_only in [false, true] {
        faults::HAS_PLAIN_RENAMES_ONLY.set(has_plain_renames_only);
        let stages = run_with(server.project().path(), |_| Ok(()));
        assert!(stages > 40, "only {stages} stages");
        let completed = (0..stages).filter(|stage| trial(&server, *stage)).count();
        assert!(completed > stages / 2, "{completed} of {stages} were completed");
    }
}

/// Runs again, and returns whether that completed the work. Only a call in doubt may stop it.
#[track_caller]
fn resume(server: &Server, root: &Path, stage: usize) -> bool {
    let report = run(root);
    let (is_complete, said) = (report.status == RunStatus::Ok, serde_json::json!(report.steps));
    assert!(is_complete || said.to_string().contains("`--yes`"), "stage {stage}: {said}");
    let received = server.received.lock().unwrap();
    for (path, wanted) in EFFECTS {
        let sent = received.iter().filter(|one| *one == path).count();
        assert!(sent == wanted || sent < wanted && !is_complete, "stage {stage}: {received:?}");
    }
    is_complete
}

/// Each step's writes are there once, or, if the work is not complete, perhaps not at all.
#[track_caller]
fn assert_whole(root: &Path, is_complete: bool, stage: usize) {
    let docs = files_below(root, "docs");
    let found: Vec<String> = docs.iter().map(|(path, text)| format!("{path}={text}")).collect();
    let found = found.join(" ").replace("docs/", "");
    if !is_complete {
        assert_eq!(
            found.trim_end_matches('+'),
            "early=text late=text moved=text stamp=text",
            "{stage}"
        );
        return;
    }
    assert_eq!(found, "early=text+ late=text+ new/moved=text stamp=text+", "stage {stage}");
    // Without its receipt, the generated file would be taken for a person's and never made anew.
    fs::write(root.join("source"), "other").unwrap();
    assert_eq!(run(root).status, RunStatus::Ok);
    assert_eq!(fs::read_to_string(root.join("out/index")).unwrap(), "other", "stage {stage}");
}

/// A kill is a copy of the project at that moment, since no code runs after one.
#[test]
fn a_kill_loses_and_repeats_nothing() {
    at_each_stage(|server, stage| {
        let (project, left) = (server.project(), Rc::new(RefCell::new(None)));
        let (root, received, image) =
            (project.path().to_owned(), server.received.clone(), left.clone());
        run_with(project.path(), move |now| {
            if now == stage {
                image.replace(Some((files_below(&root, ""), received.lock().unwrap().clone())));
            }
            Ok(())
        });
        let (files, received) = left.take().unwrap();
        *server.received.lock().unwrap() = received;
        let project = copy_of(&files);
        let is_complete = resume(server, project.path(), stage);
        assert_whole(project.path(), is_complete, stage);
        is_complete
    });
}

#[test]
fn a_full_disk_loses_and_repeats_nothing() {
    let mut random = fastrand::Rng::with_seed(12);
    at_each_stage(|server, stage| {
        let project = server.project();
        let full = stage..stage + random.choice([1, 2, 1000]).unwrap();
        run_with(project.path(), move |now| match full.contains(&now) {
            true => Err(io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        });
        let is_complete = resume(server, project.path(), stage);
        assert_whole(project.path(), is_complete, stage);
        is_complete
    });
}

#[test]
fn an_edit_survives_and_repeats_no_effect() {
    let mut random = fastrand::Rng::with_seed(12);
    for paths in [["docs/stamp", "docs/moved"], ["docs/early", "docs/late"]] {
        at_each_stage(|server, stage| {
            let path = random.choice(paths).unwrap();
            let project = server.project();
            let (file, saves_by_rename) = (project.path().join(path), random.bool());
            run_with(project.path(), move |now| {
                if now == stage {
                    let text = fs::read_to_string(&file).unwrap_or_default() + EDIT;
                    let saved =
                        if saves_by_rename { file.with_extension("tmp") } else { file.clone() };
                    fs::write(&saved, text).and_then(|()| fs::rename(&saved, &file)).unwrap();
                }
                Ok(())
            });
            assert!(resume(server, project.path(), stage), "an edit leaves no call in doubt");
            let docs = files_below(project.path(), "docs");
            assert!(docs.values().any(|text| text.contains(EDIT)), "{path}, {stage}: {docs:?}");
            true
        });
    }
}
