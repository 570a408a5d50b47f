super::rules! {
    UNREADABLE = "openspec/unreadable", Error;
    MISSING_PURPOSE = "openspec/missing-purpose", Error;
    MISSING_REQUIREMENTS = "openspec/missing-requirements", Error;
    MISSING_SCENARIO = "openspec/missing-scenario", Error;
    EMPTY_REQUIREMENT = "openspec/empty-requirement", Error;
    DUPLICATE_REQUIREMENT = "openspec/duplicate-requirement", Error;
    MISPLACED_REQUIREMENT = "openspec/misplaced-requirement", Error;
    DELTA_IN_SPEC = "openspec/delta-in-spec", Error;
    PLACEHOLDER_PURPOSE = "openspec/placeholder-purpose", Warning;
    SHORT_PURPOSE = "openspec/short-purpose", Warning;
    MISSING_KEYWORD = "openspec/missing-keyword", Warning;
    LONG_REQUIREMENT = "openspec/long-requirement", Note;
    NESTED_CHANGES = "openspec/nested-changes", Error;
    NO_DELTAS = "openspec/no-deltas", Error;
    EMPTY_DELTA = "openspec/empty-delta", Error;
    MISPLACED_DELTA = "openspec/misplaced-delta", Error;
    UNPAIRED_RENAME = "openspec/unpaired-rename", Error;
    CONFLICTING_DELTAS = "openspec/conflicting-deltas", Error;
    DROPPED_SCENARIO = "openspec/dropped-scenario", Error;
    SKIP_SPECS = "openspec/skip-specs", Error;
    UNMERGED_REQUIREMENT = "openspec/unmerged-requirement", Warning;
    UNCOUNTED_TASKS = "openspec/uncounted-tasks", Warning;
    TASK_NUMBER = "openspec/task-number", Warning;
}
