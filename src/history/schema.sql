-- Format 1. Each `data` is one of the types in records.rs, as JSON.

CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  -- The time of the process's last heartbeat; null once the run has ended.
  alive_at INTEGER,
  -- Rises with each update, so that a reader can tell that the run has changed.
  revision INTEGER NOT NULL,
  data TEXT NOT NULL
);

-- Separate from `runs`, whose rows are rewritten often and listed whole.
CREATE TABLE results (
  run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  data TEXT NOT NULL
);

CREATE TABLE steps (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  position INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE items (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  step TEXT NOT NULL,
  position INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (run, step, position)
) WITHOUT ROWID;

CREATE TABLE entries (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  step TEXT NOT NULL,
  item INTEGER,
  data TEXT NOT NULL
);
CREATE INDEX entries_by_place ON entries (run, step, item);

-- The latest model request of each step or item and turn, used to explain the next cache miss.
CREATE TABLE turns (
  name TEXT NOT NULL,
  path TEXT NOT NULL,
  turn INTEGER NOT NULL,
  entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (name, path, turn)
) WITHOUT ROWID;
CREATE INDEX turns_by_entry ON turns (entry);

-- What undoing a run needs. A null hash is a file that is absent.
CREATE TABLE files (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  path TEXT NOT NULL,
  before_hash TEXT,
  after_hash TEXT,
  -- Also null if the content could not be kept.
  before BLOB,
  PRIMARY KEY (run, path)
);

CREATE VIRTUAL TABLE captures USING fts5 (
  tool, arguments, text, captured_at UNINDEXED, tokenize = 'porter unicode61'
);

PRAGMA user_version = 1;
