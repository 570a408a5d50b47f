super::rules! {
    STALE_BASE = "audit/stale-base", Error;
    MISSING_REQUIREMENT = "audit/missing-requirement", Error;
    EXISTING_REQUIREMENT = "audit/existing-requirement", Error;
    LOST_SCENARIO = "audit/lost-scenario", Error;
    LOST_SECTION = "audit/lost-section", Error;
    STRAY_HEADING = "audit/stray-heading", Error;
    LAST_REQUIREMENT = "audit/last-requirement", Error;
    INVALID_SPEC = "audit/invalid-spec", Error;
    INVALID_CHANGE = "audit/invalid-change", Error;
    UNCLOSED_FENCE = "audit/unclosed-fence", Error;
    COMMENTED_REQUIREMENT = "audit/commented-requirement", Error;
    ENCODING = "audit/encoding", Error;
    CONFLICT_MARKER = "audit/conflict-marker", Error;
    UNMOVABLE = "audit/unmovable", Error;
    BROKEN_SCHEMA = "audit/broken-schema", Error;
    UNKNOWN_BASE = "audit/unknown-base", Warning;
    UNREAD_FILE = "audit/unread-file", Warning;
    OVERLAP = "audit/overlap", Warning;
    ARCHIVE_ORDER = "audit/archive-order", Warning;
    ALREADY_REMOVED = "audit/already-removed", Warning;
    PLACEHOLDER_PURPOSE = "audit/placeholder-purpose", Warning;
    EMPTY_ARTIFACT = "audit/empty-artifact", Warning;
    IGNORED_SETTING = "audit/ignored-setting", Warning;
    EXAMPLE_TASK = "audit/example-task", Note;
    FINISHED = "audit/finished", Note;
}
