//! The words that records use for their fields and sections, in the languages that are read.

use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::markup::{self, Markup};
use crate::config::AdrConfig;
use crate::text::schema::OneOrMany;

/// How one record is written: its markup, and the words that the project adds to the known ones.
#[derive(Debug, Clone)]
pub struct Dialect {
    pub markup: &'static dyn Markup,
    pub words: Arc<AdrConfig>,
}

/// What a field says about its record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Status,
    Date,
    Supersedes,
    SupersededBy,
    Other,
}

#[rustfmt::skip]
const STATUS_LABELS: &[&str] = &[
    "status", "adr_status", "decision_status", "current_status", "page_status", "document_status",
    "status_history", "statut", "estado", "estatus", "estat", "stato", "stav", "tila", "durum",
    "állapot", "státusz", "trạng_thái", "статус", "κατάσταση", "ステータス", "状態", "状态", "狀態",
    "决策状态", "상태", "สถานะ", "स्थिति", "الحالة", "סטטוס",
];
/// Labels that also head prose about something else. They count only over a known status.
#[rustfmt::skip]
const DOUBTFUL_STATUS_LABELS: &[&str] = &[
    "state", "état", "etat", "zustand", "stand", "stan", "situação", "tilstand", "состояние", "状況",
    "현황",
];
#[rustfmt::skip]
const DATE_LABELS: &[&str] = &[
    "date", "decision_date", "date_decided", "decided", "decided_on", "created", "adr_date",
    "page_date", "revdate", "data", "datum", "dato", "fecha", "tarih", "дата", "日付", "決定日", "日期",
    "决定日期", "决策日期", "날짜", "결정일",
];

/// The three sections that most styles share, each with how its heading may start.
#[rustfmt::skip]
pub const SECTIONS: [(&str, &[&str]); 3] = [
    ("Context", &[
        "context", "kontext", "kontekst", "contesto", "background", "hintergrund", "achtergrond",
        "bakgrunn", "problem", "problème", "motivation", "контекст",
        "背景", "コンテキスト", "上下文", "배경", "맥락", "컨텍스트",
    ]),
    ("Decision", &[
        "decision", "décision", "decisão", "decisión", "entscheidung", "besluit", "beslissing",
        "beslut", "decyzja", "решение", "決定", "决策", "决定", "決策", "결정",
    ]),
    ("Consequences", &[
        "consequen", "conséquen", "consequên", "consecuen", "conseguenz", "konsequen", "konsekven",
        "konsekwen", "auswirkung", "gevolgen", "последстви", "結果", "影響", "结果", "影响", "后果",
        "결과",
    ]),
];

/// The words of `text` in lower case. A mark that combines with a letter is a part of its word, as
/// many scripts write vowels so.
pub fn words_of(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let lower = if lower.is_ascii() { lower } else { lower.nfc().collect() };
    let is_mark = |c| unicode_normalization::char::is_combining_mark(c) && c != '\u{fe0f}';
    let words = lower.split(|c: char| !c.is_alphanumeric() && !is_mark(c));
    words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_owned).collect()
}

/// A label in lower case, with `_` between its words and no markup, emoji or section number.
pub fn key(label: &str) -> String {
    let words = words_of(label).into_iter();
    let words = words.skip_while(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    words.collect::<Vec<_>>().join("_")
}

pub fn is_doubtful_status_label(key: &str) -> bool {
    DOUBTFUL_STATUS_LABELS.contains(&key)
}

/// Whether a value is a way of writing "nothing".
pub fn is_nothing(value: &str) -> bool {
    matches!(key(value).as_str(), "n_a" | "na" | "none" | "null")
        || !value.contains(char::is_alphanumeric)
}

impl Dialect {
    pub fn of(file: &str, words: &Arc<AdrConfig>) -> Self {
        Self { markup: markup::of(file).unwrap_or(markup::MARKDOWN), words: words.clone() }
    }

    pub fn role(&self, label: &str) -> Role {
        let label = key(label);
        let is_in = |own: &Option<OneOrMany>, known: &[&str]| {
            own.iter().flat_map(OneOrMany::as_slice).any(|word| key(word) == label)
                || known.contains(&label.as_str())
                // A label may be given in two languages, as in `상태 (Status)`.
                || label.split('_').all(|word| known.contains(&word))
        };
        match label.as_str() {
            "" => Role::Other,
            _ if is_in(&self.words.headings.status, STATUS_LABELS) => Role::Status,
            _ if is_in(&self.words.headings.date, DATE_LABELS) => Role::Date,
            "supersedes" | "supercedes" | "replaces" => Role::Supersedes,
            "superseded_by" | "superceded_by" | "supersededby" | "replaced_by" | "obsoleted_by"
            | "ersetzt_durch" | "remplacé_par" | "substituído_por" | "reemplazado_por" => {
                Role::SupersededBy
            }
            _ => Role::Other,
        }
    }

    /// Whether a heading names a part of a record, and so is not its title.
    pub fn is_section(&self, heading: &str) -> bool {
        let key = key(heading);
        // Scripts without spaces have whole titles that are one word.
        let is_it = |start: &&str| {
            key.strip_prefix(start).is_some_and(|rest| {
                !rest.contains('_') && (start.len() < 3 * start.chars().count() || rest.len() <= 6)
            })
        };
        self.role(heading) != Role::Other
            || key == "context_and_problem_statement"
            || SECTIONS.iter().any(|(_, starts)| starts.iter().any(is_it))
    }

    /// Whether the lines under a heading are metadata, as opposed to the record's reasoning.
    pub fn is_metadata(&self, heading: &str) -> bool {
        matches!(self.role(heading), Role::Status | Role::Date)
            || matches!(
                key(heading).as_str(),
                "metadata" | "meta" | "metadaten" | "métadonnées" | "metadatos" | "metadados"
            )
    }
}
