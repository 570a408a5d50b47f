//! The words that records use for their fields and sections, in the languages that are read.

/// What a field says about its record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Status,
    Date,
    Supersedes,
    SupersededBy,
    Other,
}

/// A label in lower case, with `_` between its words and no markup, emoji or section number.
pub fn key(label: &str) -> String {
    let lower = label.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words = words.skip_while(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    words.collect::<Vec<_>>().join("_")
}

pub fn role(label: &str) -> Role {
    match key(label).as_str() {
        "status" | "adr_status" | "decision_status" | "current_status" | "statut" | "estado"
        | "stato" | "статус" | "ステータス" | "状態" | "状态" | "상태" => {
            Role::Status
        }
        "date" | "decision_date" | "date_decided" | "decided" | "decided_on" | "created"
        | "data" | "datum" | "fecha" | "дата" | "日付" | "日期" | "날짜" => Role::Date,
        "supersedes" | "supercedes" | "replaces" => Role::Supersedes,
        "superseded_by" | "superceded_by" | "supersededby" | "replaced_by" => Role::SupersededBy,
        _ => Role::Other,
    }
}

/// The three sections that most styles share, each with how its heading may start.
pub const SECTIONS: [(&str, &[&str]); 3] = [
    ("Context", &["context", "kontext", "background", "背景", "コンテキスト"]),
    ("Decision", &["decision", "décision", "decisão", "decisión", "entscheidung", "決定", "决策"]),
    (
        "Consequences",
        &["consequen", "conséquen", "consequên", "consecuen", "konsequen", "結果", "影響"],
    ),
];

/// Whether a heading names a part of a record, and so is not its title.
pub fn is_section(heading: &str) -> bool {
    let key = key(heading);
    let is_one_word = !key.contains('_');
    role(heading) != Role::Other
        || key == "context_and_problem_statement"
        || is_one_word
            && SECTIONS.iter().any(|(_, starts)| starts.iter().any(|s| key.starts_with(s)))
}

/// Whether the lines under a heading are metadata, as opposed to the record's reasoning.
pub fn is_metadata(heading: &str) -> bool {
    matches!(role(heading), Role::Status | Role::Date) || key(heading) == "metadata"
}

/// Whether a value is a way of writing "nothing".
pub fn is_nothing(value: &str) -> bool {
    matches!(key(value).as_str(), "n_a" | "na" | "none" | "null")
        || !value.contains(char::is_alphanumeric)
}
