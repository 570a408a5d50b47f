use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fs_read::EntryType;
use super::portable::{Portable, size_with_lf};
use super::selecting::{check_glob, find, not_searched, or_all, select};
use super::{Builtin, Literal, WithFindings};
use crate::finding::{Finding, Level};
use crate::text::encoding::{DecodeError, Decoded};
use crate::text::schema::{OneOrMany, Schema};
use crate::text::{markdown, pattern, yaml};
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::workspace::{Error, Kind, path};

/// Find files by glob, sorted by path. Hidden folders are entered; what git ignores is left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Discover {
    /// One glob or a list, from the project's root. `*` stays within a folder and `**` crosses them.
    glob: OneOrMany,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
    /// Also return each file's `content`, `title` and `front_matter`.
    #[serde(default)]
    content: bool,
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub struct Discovered {
    path: String,
    /// The last part of the path.
    name: String,
    /// The rest of the path; `.` at the root.
    dir: String,
    /// In bytes.
    size: u64,
    #[serde(flatten)]
    document: Option<Document>,
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
struct Document {
    /// The whole text.
    #[schemars(extend("x-only-with" = "content"))]
    content: String,
    /// A Markdown file's first heading.
    #[schemars(extend("x-only-with" = "content"))]
    title: Option<String>,
    /// A Markdown file's YAML front matter.
    #[schemars(extend("x-only-with" = "content"))]
    front_matter: Value,
}

impl Builtin for Discover {
    const NAME: &'static str = "fs.discover";
    type Output = WithFindings<Portable<Vec<Discovered>>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let selection = select(&self.glob, self.exclude.as_ref())?;
            let mut findings = Vec::new();
            let paths = find(call, &self.glob, &selection, &mut findings)?;
            let describe = |path: String| {
                let document = self.content.then(|| Document::read(&path, call)).transpose()?;
                let (dir, name) = path::split(&path);
                let (name, dir) = (name.to_owned(), path::or_dot(dir).to_owned());
                Ok(Discovered { size: call.view.size(&path), path, name, dir, document })
            };
            let files: Result<Vec<Discovered>, Failure> = paths.into_iter().map(describe).collect();
            let resize = |files: &mut Vec<Discovered>| {
                for file in files {
                    file.size = size_with_lf(call.view, &file.path, file.size);
                }
            };
            WithFindings::attach(
                files.map(|files| Portable::new(call.view, files, resize)),
                findings,
            )
        })
        .await
    }

    fn reduce_to_released(output: &mut Self::Output) -> bool {
        output.value.reduce_to_released()
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }
}

impl Document {
    fn read(path: &str, call: ReadContext) -> Result<Self, Failure> {
        let content = call.view.peek_text(path)?;
        let lower = path.to_lowercase();
        if ![".md", ".mdx", ".markdown"].iter().any(|ending| lower.ends_with(ending)) {
            return Ok(Self { content, title: None, front_matter: Value::Null });
        }
        let (front, body) = markdown::front_matter(&content);
        // The opening `---` is stood in for, so that lines are counted as in the file.
        let front = format!("\n{}", front.unwrap_or_default());
        let front_matter = yaml::to_json(&front, Schema::ANY).map_err(|problem| {
            format!("cannot read the front matter of `{path}`: {}", problem.on_line(&front))
        })?;
        Ok(Self { title: markdown::title(body).map(str::to_owned), front_matter, content })
    }
}

/// List what is directly in a folder, sorted by name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFiles {
    /// The folder, from the project's root. Leave it out for the root.
    path: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub struct Listed {
    path: String,
    name: String,
    r#type: EntryType,
    /// In bytes; null unless it is a file.
    size: Option<u64>,
}

impl Builtin for ListFiles {
    const NAME: &'static str = "fs.list_files";
    type Output = Portable<Vec<Listed>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        let entries = call.view.list(self.path.as_deref().unwrap_or_default())?;
        let listed = entries.into_iter().map(|(path, kind)| Listed {
            name: path::split(&path).1.to_owned(),
            r#type: kind.into(),
            size: (kind == Kind::File).then(|| call.view.size(&path)),
            path,
        });
        Ok(Portable::new(call.view, listed.collect(), |entries: &mut Vec<Listed>| {
            entries.retain(|one| {
                one.r#type != EntryType::Directory || !call.view.is_leftover(&one.path)
            });
            for entry in entries {
                entry.size = entry.size.map(|size| size_with_lf(call.view, &entry.path, size));
            }
        }))
    }

    fn reduce_to_released(output: &mut Self::Output) -> bool {
        output.reduce_to_released()
    }
}

/// Find the lines that match a regular expression, in the project's text files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A regular expression, tried on each line.
    pattern: String,
    /// One glob or a list of the files to search. Leave it out to search all.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
    /// Take `pattern` as plain text.
    #[serde(default)]
    literal: bool,
    /// Match upper and lower case alike.
    #[serde(default)]
    ignore_case: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Hit {
    path: String,
    line: usize,
    /// The whole line.
    text: String,
}

impl Builtin for Search {
    const NAME: &'static str = "fs.search";
    type Output = WithFindings<Vec<Hit>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let mut findings = Vec::new();
            let result = self.search(call, &mut findings);
            WithFindings::attach(result, findings)
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        // If `literal` is a template, only the run can tell.
        let is_regex = literal
            .with
            .get("literal")
            .is_none_or(|flag| flag.to_json(Schema::ANY) == Value::Bool(false));
        if literal.argument == "pattern" && is_regex {
            pattern::compile(literal.text)?;
        }
        check_glob(literal)
    }
}

impl Search {
    fn search(
        self,
        call: ReadContext<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Hit>, Failure> {
        let written = if self.literal { regex::escape(&self.pattern) } else { self.pattern };
        let flags = if self.ignore_case { "(?i)" } else { "" };
        let regex = pattern::compile(&format!("{flags}{written}")).map_err(Failure::refused)?;
        let glob = or_all(self.glob.as_ref());
        let mut hits = Vec::new();
        for path in find(call, &glob, &select(&glob, self.exclude.as_ref())?, findings)? {
            let text = match call.view.peek_text(&path) {
                Ok(text) => text,
                Err(Error::NotText { cause: DecodeError::Binary, .. }) => continue,
                // In a legacy encoding the ASCII text, at least, can be searched.
                Err(Error::NotText { cause: DecodeError::Utf8 { .. }, .. }) => {
                    Decoded::new(&call.view.peek_bytes(&path)?.unwrap_or_default()).text
                }
                Err(error @ Error::Io { .. }) => return Err(error.into()),
                // A repository may hold such files for good, so they are reported but fail nothing.
                Err(error) => {
                    findings.push(not_searched(Level::Warning, &path, &error.to_string()));
                    continue;
                }
            };
            let matching = (1..).zip(text.lines()).filter(|(_, text)| regex.is_match(text));
            hits.extend(matching.map(|(line, text)| Hit {
                path: path.clone(),
                line,
                text: text.into(),
            }));
        }
        Ok(hits)
    }
}
