use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use super::max_bytes::size_limit;
use super::{Builtin, Literal};
use crate::config::{Permissions, parse_duration};
use crate::event::{Access, Event};
use crate::redact::{Redactor, credentials};
use crate::text::format::shorten;
use crate::text::yaml::is_template;
use crate::tools::process::{self, Capture, Child, Pipes, Program};
use crate::tools::{Failure, FailureKind, ToolContext};
use crate::workspace::{Kind, path};

/// How much of each stream's end a failure shows.
const SHOWN_LINES: usize = 60;
/// The lowest exit code of a program that a signal has ended.
const KILLED_BY_SIGNAL: i32 = 129;
/// 128 plus SIGXCPU.
const OUT_OF_CPU_TIME: i32 = 152;

/// Run a program, with no shell, and give its exit code and output.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// The program and its arguments, a word each. A program's path is from the project's root.
    command: Vec<String>,
    /// Text for its standard input.
    stdin: Option<String>,
    /// The folder to run in, from the project's root.
    cwd: Option<String>,
    /// The exit codes that are no failure. The default is `[0]`.
    ok_exit: Option<Vec<i32>>,
    /// How long it may run, such as `30s`.
    timeout: Option<String>,
    /// How many bytes of each stream are kept, from its start and its end. The default is 1 MiB.
    max_bytes: Option<NonZeroU32>,
    /// The memory that each of its processes may take, in MiB.
    memory_mb: Option<NonZeroU32>,
    /// The CPU time that each of its processes may take.
    cpu_seconds: Option<NonZeroU32>,
    /// Let it read and write only the project's files that steps may.
    #[serde(default)]
    sandbox: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Ran {
    exit_code: i32,
    stdout: String,
    stderr: String,
}

impl Builtin for Run {
    const NAME: &'static str = "shell.run";
    const ACCESS: Access = Access::Effects;
    type Output = Ran;

    fn admit(&self, permissions: &Permissions) -> Result<Access, Failure> {
        let words: Vec<_> = self.command.iter().map(|word| Some(word.as_str())).collect();
        permissions.check_command(&words)?;
        self.time_limit()?;
        size_limit(self.max_bytes)?;
        if self.sandbox && !cfg!(target_os = "linux") {
            return Err(Failure::refused("`sandbox` needs Linux, so nothing was run"));
        }
        Ok(Access::Effects)
    }

    fn what_is_sent(&self) -> Option<serde_json::Value> {
        let cwd = self.cwd.as_deref().unwrap_or_default();
        Some(serde_json::json!({
            "command": self.command,
            "stdin": self.stdin.as_deref().unwrap_or_default(),
            "cwd": path::normalize(cwd).as_deref().unwrap_or(cwd),
        }))
    }

    async fn run(self, call: ToolContext<'_>) -> Result<Ran, Failure> {
        #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
        let mut program = self.program(call)?;
        #[cfg(target_os = "linux")]
        let _sandbox = match self.sandbox {
            true => Some(process::Sandbox::around(&mut program, call)?),
            false => None,
        };
        let (exit_code, streams) = self.execute(&program).await?;
        let line = self.command.join(" ");
        let mut redactor = Redactor::clone(call.redactor());
        redactor.add("command", credentials::in_words(&self.command));
        let line = redactor.redacted(&line);
        let line = shorten(&line, 100);
        if streams.iter().any(|stream| stream.cut > 0) {
            let message = format!("the output of `{line}` was cut; `max_bytes` allows more");
            call.emit(&Event::Warning { message: &message });
        }
        let [stdout, stderr] = streams.map(Capture::into_text);
        if let Some(why) = exit_code.and_then(|code| process::why_unstarted(code, &stderr)) {
            return Err(Failure::refused(why));
        }
        let (kind, how) = match exit_code {
            Some(exit_code) if self.ok_exit.as_deref().unwrap_or(&[0]).contains(&exit_code) => {
                return Ok(Ran { exit_code, stdout, stderr });
            }
            // Outside `once` a command is run anew anyway, as a crashed test run should be.
            Some(code @ KILLED_BY_SIGNAL..=192) if call.once.is_some() => {
                (FailureKind::OutcomeUnknown, format!("was ended by signal {}", code - 128))
            }
            Some(OUT_OF_CPU_TIME) if self.cpu_seconds.is_some() => {
                (FailureKind::Error, "used up its `cpu_seconds`".to_owned())
            }
            Some(code) => (FailureKind::Error, format!("exited with {code}")),
            // It may have done any part of its work.
            None => (
                FailureKind::OutcomeUnknown,
                format!("was killed at its `timeout` of {}", self.timeout.unwrap_or_default()),
            ),
        };
        Err(Failure::new(kind, format!("`{line}` {how}{}{}", end_of(&stdout), end_of(&stderr))))
    }

    fn check_literal(
        Literal { argument, text, with, permissions, .. }: Literal,
    ) -> Result<(), String> {
        let words = with.get("command").map_or(&[][..], |command| command.one_or_many());
        let words: Vec<_> =
            words.iter().map(|word| word.text().filter(|text| !is_template(text))).collect();
        // Each word comes here, and one refusal is enough.
        let is_program = matches!(words.first(), Some(Some(first)) if std::ptr::eq(*first, text));
        match argument {
            "command" if is_program => permissions.check_command(&words),
            "timeout" => parse_duration(text).map(drop),
            _ => Ok(()),
        }
    }
}

impl Run {
    fn time_limit(&self) -> Result<Duration, String> {
        self.timeout.as_deref().map_or(Ok(Duration::MAX), parse_duration)
    }

    fn program(&self, call: ToolContext) -> Result<Program, Failure> {
        let (name, arguments) =
            self.command.split_first().ok_or("`command` is empty".to_owned())?;
        let root = call.disk().root();
        let mut program = Program::new(name, arguments.to_vec(), call.config(), root);
        if let Some(cwd) = &self.cwd {
            if !matches!(call.view.info(cwd)?, Some((Kind::Folder, _))) {
                return Err(format!("`cwd` is `{cwd}`, which is not a folder").into());
            }
            program.folder = root.join(path::normalize(cwd)?);
        }
        // One workflow serves a whole team, so a limit that this system lacks does not stop it.
        let is_kept = |argument: &str, is_possible: bool| {
            if !is_possible {
                let message = format!(
                    "this system cannot enforce `{argument}`, so the command runs without that limit"
                );
                call.emit(&Event::Warning { message: &message });
            }
            is_possible
        };
        let memory = self.memory_mb.filter(|_| is_kept("memory_mb", cfg!(target_os = "linux")));
        let time = self.cpu_seconds.filter(|_| is_kept("cpu_seconds", cfg!(unix)));
        program.limits.memory_bytes = memory.map(|size| u64::from(size.get()) << 20);
        program.limits.cpu_seconds = time.map(|seconds| seconds.get().into());
        Ok(program)
    }

    /// The exit code, which is none after a time-out, and the two streams.
    async fn execute(&self, program: &Program) -> Result<(Option<i32>, [Capture; 2]), Failure> {
        let (mut child, Pipes { mut stdin, stdout, stderr }) =
            Child::spawn(program).map_err(Failure::refused)?;
        let [mut out, mut err] = [size_limit(self.max_bytes)?; 2].map(Capture::new);
        // A program need not read its input.
        let feed = async move {
            drop(stdin.write_all(self.stdin.as_deref().unwrap_or_default().as_bytes()).await);
        };
        let work =
            async { tokio::join!(child.wait(), feed, out.follow(stdout), err.follow(stderr)).0 };
        let exit_code = tokio::time::timeout(self.time_limit()?, work).await.ok();
        Ok((exit_code, [out, err]))
    }
}

fn end_of(stream: &str) -> String {
    let lines: Vec<&str> = stream.trim_end().lines().collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(SHOWN_LINES));
    let cut = (!earlier.is_empty()).then(|| format!("\n| [{} lines cut]", earlier.len()));
    cut.into_iter().chain(last.iter().map(|line| format!("\n| {}", shorten(line, 500)))).collect()
}
