//! Translates the project's `PathPolicy` into a Landlock sandbox. Landlock can only grant access,
//! and only to files and whole folders, so a folder that holds a forbidden path is granted entry by
//! entry.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError,
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::Program;
use crate::tools::ToolContext;
use crate::workspace::{PathPolicy, View, path};

/// The first Landlock ABI that can keep a file from being truncated. It came with Linux 6.2.
const NEEDED: ABI = ABI::V3;
const SYSTEM: [&str; 11] = [
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
];
/// Landlock judges a link by its target, and these often lead out of `/etc`.
const SYSTEM_LINKS: [&str; 4] =
    ["/etc/hosts", "/etc/localtime", "/etc/nsswitch.conf", "/etc/resolv.conf"];
/// Semaphores, such as those of Python's `multiprocessing`, are files in `/dev/shm`.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];
/// What a program in `PREFIX/bin` needs of `PREFIX`.
const BESIDE_PROGRAMS: [&str; 3] = ["lib", "libexec", "pyvenv.cfg"];

/// What the shims of pyenv, rbenv, asdf and mise need in order to choose a version and start it.
const BESIDE_SHIMS: [&str; 5] = ["installs", "plugins", "pyenv.d", "version", "versions"];

#[derive(Default, Serialize, Deserialize)]
struct Grants {
    /// The folder below which file names may be listed.
    list: PathBuf,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
}

/// Holds the list of grants and the program's temporary folder, until it is dropped.
pub struct Sandbox {
    _folder: TempDir,
}

impl Sandbox {
    pub fn around(program: &mut Program, call: ToolContext) -> Result<Self, String> {
        let (view, fence, root) = (call.view, call.fence(), call.disk().root());
        let documents = fence.document_folders();
        let plain = PathPolicy::new(call.config(), &[])?;
        let mut survey = Survey { view, fence, plain, documents, root, grants: Grants::default() };
        survey.folder("");
        for path in installed(&program.path) {
            survey.outside(&path);
        }
        let mut grants = Grants { list: root.to_owned(), ..survey.grants };
        let mut prepare = || {
            let folder = TempDir::with_prefix("specloom-")?;
            let (scratch, file) = (folder.path().join("tmp"), folder.path().join("grants.json"));
            fs::create_dir(&scratch)?;
            program.variables.push(("TMPDIR".into(), scratch.to_string_lossy().into()));
            // A project that lies in `/dev/shm` must not be opened with it.
            let devices = DEVICES.iter().filter(|device| !root.starts_with(device));
            let open = devices.map(PathBuf::from).chain([scratch]);
            grants.read.extend(open.clone());
            grants.write.extend(open);
            fs::write(&file, serde_json::to_vec(&grants)?)?;
            program.limits.grants = Some(file);
            std::io::Result::Ok(Self { _folder: folder })
        };
        prepare().map_err(|cause| format!("cannot prepare the sandbox: {cause}"))
    }
}

/// The paths outside the project that programs need to read.
fn installed(program: &Path) -> Vec<PathBuf> {
    let listed = std::env::var_os("PATH").unwrap_or_default();
    let mut bins: Vec<_> = std::env::split_paths(&listed).filter(|bin| bin.is_absolute()).collect();
    // The program may be a link into another installation, as a virtual environment's Python is.
    let real = bins.iter().find_map(|bin| dunce::canonicalize(bin.join(program)).ok());
    let home = real.as_deref().and_then(Path::parent).filter(|folder| folder.ends_with("bin"));
    bins.extend(home.map(Path::to_owned));
    let beside = bins.iter().flat_map(|bin| BESIDE_PROGRAMS.map(|name| bin.join("..").join(name)));
    let shims = bins.iter().filter(|bin| bin.ends_with("shims"));
    let behind_shims = shims.flat_map(|bin| BESIDE_SHIMS.map(|name| bin.join("..").join(name)));
    let system = SYSTEM.iter().chain(&SYSTEM_LINKS).map(PathBuf::from);
    beside.chain(behind_shims).chain(bins.clone()).chain(real).chain(system).collect()
}

/// A walk over the project that collects the sandbox's grants.
struct Survey<'a> {
    view: &'a View,
    fence: &'a PathPolicy,
    /// The policy without the folders of documents. `fence` searches for those before each refusal,
    /// which is too slow for every file, so it is asked only about paths that lie in `documents` or
    /// pass `plain`.
    plain: PathPolicy,
    documents: Vec<String>,
    root: &'a Path,
    grants: Grants,
}

impl Survey<'_> {
    /// Grants what may be read and written in a folder. Returns whether all of it is readable, and
    /// whether all of it is writable.
    fn folder(&mut self, folder: &str) -> (bool, bool) {
        let listed = self.view.list(folder).unwrap_or_default();
        let visible: HashSet<String> = listed.into_iter().map(|(path, _)| path).collect();
        let (mut readable, mut writable) = (true, self.may_fill(folder));
        let before = (self.grants.read.len(), self.grants.write.len());
        // A folder that cannot be listed may hold anything, so none of it is granted.
        let entries =
            fs::read_dir(self.root.join(folder)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let Ok(entries) = entries else { return (false, false) };
        for entry in entries {
            let (name, kind) = (entry.file_name(), entry.file_type());
            // Skip symlinks: a grant would apply to the target, which is judged under its own path.
            let Some(kind) = kind.ok().filter(|kind| !kind.is_symlink()) else { continue };
            let inner = path::join(folder, &name.to_string_lossy());
            let (read, write) = match (kind.is_dir(), visible.contains(&inner)) {
                (true, true) => self.folder(&inner),
                (true, false) => self.grant(&inner, false, self.may_fill(&inner)),
                (false, read) => self.grant(&inner, read, self.may_write(&inner)),
            };
            readable &= read;
            writable &= write;
        }
        if readable {
            self.grants.read.truncate(before.0);
        }
        if writable {
            self.grants.write.truncate(before.1);
        }
        self.grant(folder, readable, writable)
    }

    fn may_write(&self, file: &str) -> bool {
        let is_document = self.documents.iter().any(|folder| path::within(folder, file));
        (is_document || self.plain.check_write(file).is_ok())
            && self.fence.check_write(file).is_ok()
    }

    /// Whether files of any name and depth may be created in `folder`.
    fn may_fill(&self, folder: &str) -> bool {
        ["_", "_/_"].iter().all(|any| self.may_write(&path::join(folder, any)))
    }

    fn grant(&mut self, path: &str, read: bool, write: bool) -> (bool, bool) {
        if read {
            self.grants.read.push(self.root.join(path));
        }
        if write {
            self.grants.write.push(self.root.join(path));
        }
        (read, write)
    }

    /// Grants read access to an outside path, but not to the project if that lies below it, as in
    /// `/usr/src/app`.
    fn outside(&mut self, path: &Path) {
        let Ok(real) = dunce::canonicalize(path) else { return };
        if real.starts_with(self.root) {
            return;
        }
        if !self.root.starts_with(&real) {
            return self.grants.read.push(real);
        }
        let entries = fs::read_dir(real).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !entry.path().is_symlink()) {
            self.outside(&entry.path());
        }
    }
}

/// Confines this process, and with it the program that it execs.
pub(super) fn enter(grants: &Path) -> Result<(), String> {
    let read = || std::io::Result::Ok(serde_json::from_slice::<Grants>(&fs::read(grants)?)?);
    let grants = read().map_err(|cause| format!("cannot read the sandbox's grants: {cause}"))?;
    restrict(&grants).map_err(|cause| {
        format!("`sandbox` needs Landlock as in Linux 6.2 or later, so nothing was run: {cause}")
    })
}

fn restrict(grants: &Grants) -> Result<(), RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut ruleset = ruleset.handle_access(AccessFs::from_all(NEEDED))?.create()?;
    let write = AccessFs::from_write(NEEDED) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let rules = [
        (std::slice::from_ref(&grants.list), AccessFs::ReadDir.into()),
        (&grants.read[..], AccessFs::from_read(NEEDED)),
        (&grants.write[..], write),
    ];
    for (paths, access) in rules {
        // `PathFd` does not block on a pipe or a socket. A path that has since gone needs no grant.
        for (path, opened) in paths.iter().filter_map(|path| Some((path, PathFd::new(path).ok()?)))
        {
            let access = if path.is_dir() { access } else { access & AccessFs::from_file(NEEDED) };
            ruleset = ruleset.add_rule(PathBeneath::new(opened, access))?;
        }
    }
    ruleset.restrict_self().map(drop)
}
