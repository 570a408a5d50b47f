// The API's answers, as docs/serve.md describes them, and what a view is.

interface View {
  element: HTMLElement;
  /** Given the parts of the address after the view's own name. */
  show(parts: string[]): void;
}

interface Spent { model_calls: number; reused: number; input_tokens: number; output_tokens: number }
interface Outcome { status: string; detail: string | null; elapsed_ms: number | null }

interface Summary {
  id: number; kind: "workflow" | "call"; name: string; via: string; preview: boolean; status: string;
  started_at: string; elapsed_ms: number | null; finding_count: number; write_count: number;
  usage: Spent & { saved_tokens: number; cost: number | null };
  /** Only in a list of runs. */
  awaits_approval?: boolean;
}

interface Run extends Summary {
  steps: Step[]; inputs: unknown; outputs: unknown; findings: Finding[];
  writes: { path: string; diff: string }[]; refusals: { path: string; tool: string; error: string }[];
  cancellable: boolean; approvals: { id: number; question: string }[];
}

interface Step extends Spent, Outcome {
  id: string; description: string | null; tool: string | null; needs: string[]; marks?: string[];
  item_count: number | null; items_done: number;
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
  properties?: Record<string, Schema>; required?: string[]; anyOf?: Schema[]; oneOf?: Schema[];
}

interface Workflow { name: string; error: string | null; description: string | null; input_schema: Schema | null }
interface Server { name: string; status: string; error: string | null }
interface Tool { name: string; description: string; access: string; input_schema: Schema }
interface Capture { id: number; tool: string; arguments: string; text: string; captured_at: string }

interface Spec { id: string; path: string; purpose: string | null; requirements: number }
interface Change { id: string; path: string; tasks_done: number; tasks_total: number; specs: string[] }
interface Standing { id: string; needs: string[]; overlaps: string[]; refused_by: string[] }
interface Decision {
  path: string; number: number | null; title: string | null; status: string | null; date: string | null;
  status_text: string | null; supersedes: string[]; superseded_by: string[];
}
interface Part<T> { output?: T; error?: string }
