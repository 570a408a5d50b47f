-- Format 1. Each `data` is one of the types in records.rs, as JSON.

CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  -- When its process last showed life; null once the run has ended.
  alive_at INTEGER,
  -- Rises with each change, so that a reader can tell that there is news.
  revision INTEGER NOT NULL,
  data TEXT NOT NULL
);

-- Apart from `runs`, which is rewritten often and listed whole.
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

-- The last request that was made at each place, to tell what is new in the next.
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
  -- Null too where it could not be kept.
  before BLOB,
  PRIMARY KEY (run, path)
);

CREATE VIRTUAL TABLE captures USING fts5 (
  tool, arguments, text, captured_at UNINDEXED, tokenize = 'porter unicode61'
);

PRAGMA user_version = 1;
