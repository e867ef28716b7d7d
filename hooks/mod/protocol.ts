// Describes what the mod and `handoff mod` say to each other. The other side is in
// `crates/cli/src/commands/claude_mod.rs`.

import type { ModelForkResult, ToolSpec } from "claude-code";

export interface Span {
  text: string;
  colour: "green" | "orange" | "cyan" | "red" | null;
}

export interface View {
  bar: Span | null;
  hint: Span | null;
  notice: string | null;
  state_file: string | null;
  /** This counts seconds since the Unix epoch. */
  idle_at: number | null;
}

/** The hooks change these fields of the session's `state.json`. */
export interface StateFile {
  data: { claude_mod?: { bar: Span | null; has_question: boolean } };
}

export interface Item {
  id: string;
  text: string;
  remarks: string;
}

export type Action = "drop" | "edit" | "keep";

export interface Pane {
  title: string;
  items: Item[];
  labels: Record<Action | "save" | "back" | "keys", string>;
}

export interface Question {
  id: string;
  prompt: string;
  /** This model is asked the prompt alone. Without one, the session is forked. */
  model: string | null;
  limit_ms: number;
}

export type ModelResult = ModelForkResult | { isAnswered: false; error: string };

export type OfferedTool = ToolSpec & { annotations: { readOnlyHint: boolean } };

/** Each kind of event has what is sent with it, and what comes back. */
export interface Exchanges {
  start: [object, { tools: OfferedTool[] }];
  report: [
    {
      window: { tokens: number; compacts_at: number } | null;
      status_command: string | null;
      is_idle: boolean;
    },
    View,
  ];
  compact: [
    { is_ahead_of_time: boolean; last_line: string | null },
    { instructions: string | null },
  ];
  rewind: [{ last_kept: string | null }, null];
  command: [{ can_draw: boolean }, { text?: string; pane?: Pane } | null];
  review: [{ action: Action; id: string; text?: string }, { text: string; pane: Pane | null }];
  tool: [{ name: string; arguments: object }, { text: string } | { error: string }];
  take_questions: [object, { questions: Question[] }];
  answer: [{ id: string; result: ModelResult }, null];
}
