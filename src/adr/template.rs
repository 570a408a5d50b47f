//! Tells templates from records, and finds the template of a folder.

use super::document::Document;
use super::folders::Found;
use super::name::Name;
use super::record::Record;
use super::vocabulary::{Role, words_of};
use super::{Status, date};
use crate::workspace::path;

fn is_template_word(word: &str) -> bool {
    regex!(
        "^(?:adr)?(?:templates?|tmpl|tpl|skeleton|boilerplate|blank|vorlage|modèle|modele|gabarit|\
        plantilla|modelo|modello|sjabloon|mal|mall|skabelon|szablon|шаблон|템플릿)$|テンプレート|雛形|模板|範本"
    )
    .is_match(word)
}

/// Whether a name has nothing but words that stand for any record, as `NNNN-short-title` has.
fn is_generic(name: &Name) -> bool {
    let filler = regex!(
        "^(?:m?adr|architecture|decision|record|short|long|full|minimal|bare|default|new|title|name|\
        slug|with|dashes|of|the|here|example|sample|v?[0-9]+|(?:adr)?(?:x+|n+|0+)|yyyy|mm|dd|yyyymmdd)$"
    );
    words_of(&name.slug).iter().all(|word| is_template_word(word) || filler.is_match(word))
}

/// Whether the name has no number, or one that is not meant as a record's.
fn lacks_real_id(name: &Name) -> bool {
    name.id.bytes().all(|byte| byte == b'0')
        || name.id.len() > 2 && name.id.bytes().all(|b| b == b'9')
}

/// Whether the name alone shows a template. `0007-adr-template` may be a decision about templates.
pub fn is_named_like_one(name: &Name) -> bool {
    let is_slot = regex!("^(?:adr)?(?:x{3,}|n{3,})$|^yyyy");
    let words = words_of(&name.slug);
    lacks_real_id(name)
        && is_generic(name)
        && words.iter().any(|word| is_template_word(word) || is_slot.is_match(word))
}

pub fn is_template(record: &Record) -> bool {
    let Record { name, .. } = record;
    if is_named_like_one(name) || is_folder_of_templates(&record.folder) && lacks_real_id(name) {
        return true;
    }
    if name.is_index() {
        return false;
    }
    let says_template = words_of(&name.slug).iter().any(|word| is_template_word(word));
    let title = record.heading.as_ref().map(|heading| heading.text.clone());
    let title =
        title.or_else(|| Some(record.fields.iter().find(|one| one.key == "title")?.value.clone()));
    let lacks_title = title.as_deref().is_some_and(is_prompt_for_title);
    let status = record.field(Role::Status);
    let lacks_status = status.is_some_and(|field| record.dialect().lists_choices(&field.value));
    if lacks_real_id(name) {
        let is_decided = !matches!(record.status(), None | Some(Status::Other | Status::Proposed));
        let is_titled_so = title.is_some_and(|title| is_named_like_one(&Name::parse(&title)));
        // A name of its own shows a record that was copied from the template and not filled in.
        (lacks_title || is_titled_so) && (says_template || is_generic(name) || !name.has_id())
            || (says_template || lacks_title || name.stem.starts_with("YYYY")) && lacks_status
            || is_generic(name) && !name.has_id() && lacks_status
            || says_template && name.has_id() && !is_decided && lacks_date(record)
    } else {
        says_template && is_generic(name) && (lacks_title || lacks_status)
    }
}

fn lacks_date(record: &Record) -> bool {
    record.field(Role::Date).is_none_or(|field| date::read(&field.value, None).is_none())
}

/// Whether a title only marks the place for one.
pub fn is_prompt_for_title(title: &str) -> bool {
    regex!(
        r"(?ix)^ (?: (?:adr)?[-\x20]* \\?[\[{<]* (?:x{3,}|n{3,}|\#+|0+|n|number|num|nr|id) \\?[\]}>]* [-–—.:：\x20]+ )?
        (?: \\?[\[{<] [^\[\]{}<>]* (?:title|titel|titre|t[ií]tulo|name|short|brief) [^\[\]{}<>]* [\]}>]
          | \{\{ .* \}\}
          | \\?[\[{<]? (?: (?:a\x20)?(?:adr|short|brief|decision|descriptive|your)\x20 )*
            (?:title|titel|titre|t[ií]tulo|titolo|заголовок|название|タイトル|标题|제목)
            (?: \x20(?:goes\x20)?here | \x20of\x20(?:the\x20|solved\x20|your\x20|this\x20)?(?:adr|architect|decision|problem|document).*
              | \x20d(?:e\x20la|a|er)\x20(?:d[ée]cis\w+|entscheidung) )? \\?[\]}>]?
          | [\[{]short\x20title.* | .*decision\x20record\x20template ) $"
    )
    .is_match(title.trim())
}

fn is_folder_of_templates(folder: &str) -> bool {
    matches!(&words_of(path::split(folder).1)[..], [only] if is_template_word(only))
}

/// The text for a new record. A page about the template holds that in a code block.
pub fn text_of(template: &Record) -> String {
    let Document { text, prose, body, .. } = &template.document;
    if template.reads_like_one() {
        return text.clone();
    }
    let all: Vec<(&str, &str)> = text[*body..].lines().zip(prose[*body..].lines()).collect();
    for block in all.split(|(_, shown)| !shown.trim().is_empty()) {
        let is_delimiter =
            |line: &&str| regex!(r"^(?:```|~~~|\.\.\.\.|----$|\.\. |\[.*\]$|\s*$)").is_match(line);
        let lines: Vec<&str> = block.iter().map(|(line, _)| *line).collect();
        let first = lines.iter().position(|line| !is_delimiter(line)).unwrap_or(lines.len());
        let last = lines.iter().rposition(|line| !is_delimiter(line)).map_or(first, |at| at + 1);
        let indent =
            lines.get(first).map_or("", |line| &line[..line.len() - line.trim_start().len()]);
        let inner = lines[first..last].iter().map(|line| line.strip_prefix(indent).unwrap_or(line));
        let inner: String = inner.flat_map(|line| [line, "\n"]).collect();
        if template.with_text(&inner).reads_like_one() {
            return inner;
        }
    }
    text.clone()
}

/// The templates that serve `folder`, the best first: the nearest, and then the plainest name.
pub fn serving<'a>(found: &'a Found, folder: &str) -> Vec<&'a Record> {
    let root = found.folder_of(folder).map_or(folder, String::as_str);
    let home = |template: &'a Record| match is_folder_of_templates(&template.folder) {
        true => path::split(&template.folder).0,
        false => &template.folder,
    };
    let usable = found.templates.iter().filter(|template| {
        path::within(root, home(template))
            && path::within(home(template), folder)
            && !template.document.text.trim().is_empty()
            && !template.name.is_index()
    });
    let mut usable: Vec<&Record> = usable.collect();
    usable.sort_by_key(|one| (usize::MAX - home(one).len(), one.name.stem.len(), &one.path));
    usable
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_is_told_by_its_name_or_its_text() {
        let decided = "# Use templates\n\nStatus: Accepted\n";
        for (stem, text, expected) in [
            ("template", decided, true),
            ("X-ADR-0000-template", decided, true),
            ("adr.template.v2", decided, true),
            ("9999-Vorlage", decided, true),
            ("NNNN-title-with-dashes", decided, true),
            ("YYYY-MM-DD-short-title", "", true),
            ("ADR模板", "", true),
            ("our-way", "# ADR-NNN: [Short title]\n\nStatus: Proposed\n", true),
            ("_start", "# {{ title }}\n", true),
            ("team-template", "# Choose\n\nStatus: proposed | accepted | rejected\n", true),
            ("0001-template", "# 1. Title\n", true),
            ("0007-adr-template", decided, false),
            ("0000-use-a-template", decided, false),
            ("email-template", decided, false),
            ("XXXX-use-queues", "# Use queues\n\nStatus: Draft\n", false),
            ("0004-use-queues", "# 4. Title\n", false),
        ] {
            let record = Record::parse(&format!("adr/{stem}.md"), text, &Default::default());
            assert_eq!(is_template(&record), expected, "{stem}");
        }
    }
}
