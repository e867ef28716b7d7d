// `Host` is all that the mod uses of Claude Code.
//
// 2.1.287 refuses a mod that passes `$` to another file, so `register.tsx` wraps it in this.

import type { EngineInterface as Engine, SessionUsage } from "claude-code";

export interface Host {
  pluginRoot: string;
  sessionId: Engine["session"]["id"];
  sessionRoot: Engine["session"]["root"];
  usage: () => Promise<SessionUsage>;
  settings: () => Promise<object>;
  run: Engine["process"]["run"];
  readFile: (path: string) => Promise<string>;
  after: Engine["clock"]["after"];
  every: Engine["clock"]["every"];
  fork: Engine["model"]["fork"];
  complete: (
    request: { model: string; prompt: string; maxTokens: number },
    options: { signal: AbortSignal },
  ) => ReturnType<Engine["model"]["fork"]>;
  agents: () => Promise<readonly { id: string }[]>;
  registerTool: Engine["tool"]["register"];
  checkTool: Engine["tool"]["check"];
  log: (text: string) => void;
  redraw: () => void;
  openPane: Engine["ui"]["open"];
  closePane: Engine["ui"]["close"];
  focus: Engine["ui"]["focus"];
}
