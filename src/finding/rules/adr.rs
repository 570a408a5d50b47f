super::rules! {
    UNREADABLE = "adr/unreadable", Error;
    CONFLICT_MARKER = "adr/conflict-marker", Error;
    DUPLICATE_NUMBER = "adr/duplicate-number", Error;
    TITLE_NUMBER = "adr/title-number", Error;
    MISSING_SUCCESSOR = "adr/missing-successor", Error;
    SUPERSESSION_CYCLE = "adr/supersession-cycle", Error;
    DEAD_LINK = "adr/dead-link", Warning;
    TEMPLATE_LEFTOVER = "adr/template-leftover", Warning;
    UNINDEXED = "adr/unindexed", Warning;
    FRONT_MATTER = "adr/front-matter", Warning;
    MISSING_SUPERSEDES = "adr/missing-supersedes", Off;
    MISSING_STATUS = "adr/missing-status", Off;
    MISSING_DATE = "adr/missing-date", Off;
    NUMBERING_GAP = "adr/numbering-gap", Off;
    FILE_NAME = "adr/file-name", Off;
    MISSING_SECTION = "adr/missing-section", Off;
    UNKNOWN_STATUS = "adr/unknown-status", Off;
    DATE_FORMAT = "adr/date-format", Off;
    MISSING_TITLE = "adr/missing-title", Off;
}
