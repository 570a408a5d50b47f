// The API's answers, as docs/serve.md describes them, and what a view is.

interface View {
  element: HTMLElement;
  /** Given the parts of the address after the view's own name. */
  show(parts: string[]): void;
}

interface Spent { model_calls: number; reused: number; input_tokens: number; output_tokens: number }
interface Outcome { status: string; detail: string | null; elapsed_ms: number | null; awaits_approval?: boolean; tolerated?: boolean }

interface Summary {
  id: number; kind: "workflow" | "call"; name: string; via: string; preview: boolean; status: string;
  started_at: string; elapsed_ms: number | null; finding_count: number; write_count: number;
  usage: Spent & { saved_tokens: number; cost: number | null };
  declined?: boolean; undone?: boolean; killed?: boolean;
  /** Only in a list of runs. */
  awaits_approval?: boolean;
}

interface Run extends Summary {
  steps: Step[]; inputs: unknown; outputs: unknown; findings: Finding[];
  writes: { path: string; diff: string }[]; refusals: { path: string; tool: string; error: string }[];
  cancellable: boolean; repeatable: boolean; approvals: { id: number; question: string }[];
}

interface Step extends Spent, Outcome {
  id: string; description: string | null; tool: string | null; needs: string[]; marks?: string[];
  item_count: number | null; items_done: number; error_count: number;
}

interface Item extends Spent, Outcome { index: number; label: string }

interface Finding {
  rule: string; level: string; message: string; path: string | null; line: number | null;
  hint: string | null; source?: string | null; unverified: boolean;
}

type Entry = { path: string } & (
  | { kind: "request"; model: string; turn: number; messages: { role: string; text: string }[];
      reused: boolean; why: string | null; diff: string | null }
  | { kind: "reply"; text: string; tools: string[]; input_tokens: number; output_tokens: number; elapsed_ms: number }
  | { kind: "call"; tool: string; caller: string; agent: string | null; arguments: string;
      outcome: string; result: string; elapsed_ms: number }
  | { kind: "write"; file: string; diff: string }
  | ({ kind: "step" } & Outcome)
  | { kind: "note"; text: string }
);

interface Schema {
  type?: string | string[]; description?: string; default?: unknown; enum?: unknown[]; minLength?: number;
  properties?: Record<string, Schema>; required?: string[]; items?: Schema; anyOf?: Schema[]; oneOf?: Schema[];
}

interface Workflow { name: string; error: string | null; description: string | null; input_schema: Schema | null }
interface Server { name: string; status: string; error: string | null }
interface Tool { name: string; description: string; access: string; input_schema: Schema }
interface Capture { id: number; tool: string; arguments: string; text: string; captured_at: string }

// What the reader is given, as `src/serve/reader/` makes it.

interface Source {
  /** Whether any file of the project can be shown as text. */
  hasFiles: boolean;
  isDocument(path: string): boolean;
  index(): Promise<Index>;
  page(path: string): Promise<SpecPage | ChangePage | (Page & { kind: "decision" | "document"; decision?: Decision })>;
  links(path: string): Promise<{ requirements: { requirement: string; units: Unit[] }[]; warnings: string[] }>;
  search(query: string): Promise<Found>;
  onChange(signal: AbortSignal, refresh: () => void): void;
  preview?: (workflow: string, inputs: object, fix?: string) => Promise<void>;
}

/** The page that is being drawn. `asked` may be one of the files of the change at `path`. */
interface Reading {
  source: Source; index: Index; path: string; asked: string;
  addressOf(path: string, where: { at?: string; line?: number | null }): string | null;
}

interface Index { specs: Spec[]; changes: Change[]; decisions: Decision[]; problems: string[] }
interface Spec { id: string; path: string; gist: string; requirements: number; changes: number; errors: number }
interface Standing { needs: string[]; overlaps: string[]; refused_by: string[] }
interface Change {
  id: string; path: string; gist: string; date: string | null; tasks_done: number; tasks_total: number; specs: string[];
  /** Null for an archived change. */
  standing: Standing | null;
}
interface Decision {
  path: string; number: number | null; title: string; status: string | null; status_text: string | null; in_force: boolean;
  date: string | null; area: string | null; scope: string[]; rules: number; supersedes: string[]; superseded_by: string[];
  unreadable: string | null;
}
interface Found { hits: { path: string; line: number; text: string }[]; words: string[] }

type Block = string | { t: string; l?: number; a?: { url?: string; file?: [string, string]; start?: number; checked?: boolean }; c?: Block[] };
interface Page { documents: { path: string; blocks: Block[]; error: string | null }[]; findings: Finding[] }

interface SpecPage extends Page { kind: "spec"; id: string; beside: string[]; requirements: Requirement[] }
interface Requirement {
  name: string; lines: [number, number];
  changes: { change: string; path: string; operation: string }[];
  history: { change: string; path: string; line: number; date: string | null; operation: string; former_name: string | null }[];
}
interface Unit { kind: string; path: string; line: number; name: string; how: string; why: string }

interface Words { kind: "same" | "removed" | "added"; space: string; text: string }
interface SpecDiff {
  spec: string; purpose: Words[];
  requirements: {
    name: string; former_name: string | null; operation: string; fits: boolean; statement: Words[];
    scenarios: { name: string; former_name: string | null; operation: string; words: Words[] }[];
  }[];
}
interface ChangePage extends Page {
  kind: "change"; change: Change; diff: SpecDiff[]; diff_error?: string;
  collisions: { requirement: string; sides: { change: string; path: string; operation: string; words: Words[] }[] }[];
}
