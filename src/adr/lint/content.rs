//! Checks a record's own text for broken front matter and for text left from its template.

use crate::adr::log::Log;
use crate::adr::record::Record;
use crate::adr::vocabulary::Role;
use crate::adr::{fields, template};
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::format::{quoted_list, shorten, slug};

pub fn front_matter(record: &Record) -> Vec<Finding> {
    let document = &record.document;
    let Some(front) = &document.front else { return Vec::new() };
    let mut findings = Vec::new();
    if !front.is_opened {
        let finding = rules::FRONT_MATTER.finding("the front matter has no opening `---`");
        findings.push(
            finding.at(&record.path, Some(1)).about("fence").hint("add `---` as the first line"),
        );
    }
    if let Err(problem) = fields::front_matter(document) {
        let line = document.line_of(front.span.start + problem.span.start);
        let finding = rules::FRONT_MATTER
            .finding(format!("the front matter is not valid YAML: {}", problem.message));
        let hint = "put the value in quotes, and give each key once; it was read line by line";
        findings.push(finding.at(&record.path, Some(line)).about("yaml").hint(hint));
    }
    findings
}

pub fn leftovers(log: &Log, record: &Record) -> Option<Finding> {
    let document = &record.document;
    let finding =
        |message: String, line| rules::TEMPLATE_LEFTOVER.finding(message).at(&record.path, line);
    if regex!(r"(?i)\A[\s#]*(?:todo|tbd|placeholder|reserved)?[\s.]*\z").is_match(&document.text) {
        let finding = finding("the file holds no decision".into(), None);
        return Some(finding.about("empty").hint("write the record, or delete the file"));
    }
    let mut left: Vec<(usize, &str)> = Vec::new();
    if let Some(title) = document.title()
        && has_a_templates_title(log, record)
    {
        left.push((title.text.start, document.label(title)));
    }
    let unfilled = record.fields.iter().filter(|field| match field.role {
        Role::Date => regex!(r"(?i)^[\[{<]?(?:yyyy.?mm|dd.mm.yy|insert dat|date[\]}>]?$)")
            .is_match(&field.value),
        Role::Status => record.dialect().lists_choices(&field.value) || field.value == "STATUS",
        _ => regex!(r"^[\[{]list everyone ").is_match(&field.value),
    });
    left.extend(unfilled.map(|field| (field.span.start, field.value.as_str())));
    let prose = document.without_code();
    let prompts = regex!(
        r"(?i)[(\[]link to adr[)\]]|[\[{](?:describe the context|title of option [0-9]|(?:decision )?driver 1,)"
    );
    left.extend(prompts.find_iter(&prose).map(|prompt| (prompt.start(), prompt.as_str())));
    let line = document.line_of(left.iter().map(|(start, _)| *start).min()?);
    let mut shown: Vec<_> = left.iter().map(|(_, text)| shorten(text, 40)).collect();
    shown.dedup();
    let finding =
        finding(format!("text of the template is left: {}", quoted_list(&shown)), Some(line));
    Some(finding.about(&shown.join(",")).hint("fill it in, or delete it"))
}

fn has_a_templates_title(log: &Log, record: &Record) -> bool {
    let title = record.title();
    let is_its_own = slug(&title) == slug(&record.name.slug);
    !is_its_own && (template::is_prompt_for_title(&title) || log.template_titles.contains(&*title))
}
