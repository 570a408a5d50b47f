//! Compiles templates, and loads the template files that they include.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::ast::Stmt;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

use super::analysis::{Analysis, Unit};
use super::syntax::{parse, syntax};
use super::{Data, Form, Scope, Shape, Template, Uses, filters, regex_filters, size, strict};
use crate::finding::Finding;
use crate::text::Source;
use crate::text::format::suggest;
use crate::text::yaml::{Kind, Node, is_template};
use crate::workspace::{ProjectFs, bundled_source, path};

/// The work allowed for one rendering. A unit of fuel is one instruction, or 64 bytes made or read.
pub(super) const FUEL: u64 = 10_000_000;

/// The MiniJinja environment, and the template files that have been loaded into it.
pub struct Templates {
    pub(super) environment: Environment<'static>,
    /// The loaded files, by the name that they are included under.
    pub(super) files: HashMap<String, Arc<Source>>,
    disk: Arc<ProjectFs>,
    folder: String,
}

pub(super) fn out_of_fuel() -> String {
    format!("the template is past the limit of {FUEL} operations; split the work with `for_each`")
}

/// Adds the numeric limit to an error message about one of MiniJinja's own limits.
pub(super) fn with_limit(refusal: &str) -> String {
    let limit = match refusal {
        "range has too many elements" => 100_000,
        "repeated string is too large" | "repeated sequence is too large" => 100_000_000,
        _ => return refusal.to_owned(),
    };
    format!("{refusal}; it is past the limit of {limit}")
}

impl Templates {
    pub fn new(disk: Arc<ProjectFs>, folder: &str) -> Self {
        let mut environment = Environment::new();
        environment.set_syntax(syntax());
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_fuel(Some(FUEL));
        // Without this, a release build does not say which name was undefined.
        environment.set_debug(true);
        environment.remove_global("debug");
        strict::install(&mut environment);
        size::install(&mut environment);
        filters::install(&mut environment);
        regex_filters::install(&mut environment);
        Self { environment, files: HashMap::new(), disk, folder: folder.to_owned() }
    }

    /// Compiles a string that may hold template syntax.
    pub fn text(
        &mut self,
        source: &Arc<Source>,
        node: &Node,
        scope: &Scope,
        findings: &mut Vec<Finding>,
    ) -> Template {
        let text = node.text().unwrap_or_default();
        if !is_template(text) {
            let (form, uses) = (Form::Literal(text.to_owned()), Uses::default());
            return Template {
                form,
                source: source.clone(),
                node: node.clone(),
                uses,
                shape: Shape::Text,
            };
        }
        self.analyse(source, node, sole_expression(text), scope, findings)
    }

    /// Compiles an expression, written with or without braces.
    pub fn expression(
        &mut self,
        source: &Arc<Source>,
        node: &Node,
        scope: &Scope,
        findings: &mut Vec<Finding>,
    ) -> Template {
        let text = node.text().unwrap_or_default();
        let indent = text.len() - text.trim_start().len();
        let inside = sole_expression(text.trim()).map(|(at, code)| (indent + at, code));
        self.analyse(source, node, inside.or(Some((0, text))), scope, findings)
    }

    pub fn data(
        &mut self,
        source: &Arc<Source>,
        node: &Node,
        scope: &Scope,
        findings: &mut Vec<Finding>,
    ) -> Data {
        match &node.kind {
            Kind::Plain(text) if !is_template(text) => Data::Plain(text.clone()),
            Kind::Plain(_) | Kind::Quoted(_) => {
                Data::Template(Box::new(self.text(source, node, scope, findings)))
            }
            Kind::List(items) => Data::List(
                items.iter().map(|item| self.data(source, item, scope, findings)).collect(),
            ),
            Kind::Map(entries) => Data::Map(
                entries
                    .iter()
                    .map(|entry| {
                        (entry.key.clone(), self.data(source, &entry.value, scope, findings))
                    })
                    .collect(),
            ),
            Kind::Invalid => Data::Plain(String::new()),
        }
    }

    /// Compiles `node`. If the node is a single expression, `expression` is its offset and its
    /// code.
    fn analyse(
        &mut self,
        source: &Arc<Source>,
        node: &Node,
        expression: Option<(usize, &str)>,
        scope: &Scope,
        findings: &mut Vec<Finding>,
    ) -> Template {
        let (offset, code) = expression.unwrap_or((0, node.text().unwrap_or_default()));
        let unit = Unit::inline(source.clone(), node.clone(), offset);
        let mut analysis = Analysis::new(self, scope, unit, findings);
        let (form, shape) = if expression.is_some() {
            let (code, shape) = analysis.expression(code);
            (Form::Expression(code), shape)
        } else {
            (Form::Text(analysis.template(code)), Shape::Text)
        };
        Template { form, source: source.clone(), node: node.clone(), uses: analysis.uses, shape }
    }

    /// Loads a template file from the project, or else a bundled one. `Ok(None)` means that neither
    /// exists.
    pub(super) fn load(&mut self, name: &str) -> Result<Option<Arc<Source>>, String> {
        if let Some(source) = self.files.get(name) {
            return Ok(Some(source.clone()));
        }
        let relative = path::normalize(name)
            .map_err(|_| format!("`{name}` is not a path below `{}/`", self.folder))?;
        let source = self.disk.source(&path::join(&self.folder, &relative));
        let source =
            source?.or_else(|| bundled_source(&format!("templates/{relative}"))).map(Arc::new);
        if let Some(source) = &source {
            self.files.insert(name.to_owned(), source.clone());
        }
        Ok(source)
    }

    /// The text of a template that has been loaded, unless it is a bundled one.
    pub fn own_text(&self, name: &str) -> Option<&str> {
        let source = self.files.get(name).filter(|source| !source.path.starts_with('<'))?;
        Some(&source.text)
    }

    /// The hint for a name that `load` did not find.
    pub(super) fn suggest(&self, name: &str) -> String {
        let names = self.disk.files_below(&self.folder).unwrap_or_default();
        match path::below(&self.folder, name) {
            Some(short) if names.iter().any(|known| known == short) => {
                format!("names start below `{}/`: write `{short}`", self.folder)
            }
            _ if names.is_empty() => format!("create `{}/{name}`", self.folder),
            _ => suggest(name, names),
        }
    }
}

/// If `text` is exactly one `{{ expression }}`, returns the expression's offset and code.
fn sole_expression(text: &str) -> Option<(usize, &str)> {
    let inner = text.strip_prefix("{{")?.strip_suffix("}}")?;
    let Ok(Stmt::Template(template)) = parse(text) else { return None };
    let [Stmt::EmitExpr(_)] = template.children[..] else { return None };
    let code = inner.strip_prefix(['-', '+']).unwrap_or(inner);
    Some((2 + inner.len() - code.len(), code.strip_suffix(['-', '+']).unwrap_or(code)))
}
