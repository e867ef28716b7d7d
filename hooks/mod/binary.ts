// Passes one event to our binary, which makes every decision and words every text.

import type { Host } from "./host.ts";
import type { Exchanges } from "./protocol.ts";

const TIMEOUT_MS = 20_000;
/** A compaction waits for this event. If it gets no answer, the PreCompact hook steers instead. */
const COMPACT_TIMEOUT_MS = 5_000;

/** Command hooks are told the folder that Claude Code started in, wherever the session moves. */
let startFolder: string | undefined;

/**
 * Resolves to `undefined` if the binary is missing, fails or is late, so that the caller lets
 * Claude Code go on as if there were no mod. `fields` are those of a command hook's payload.
 */
export async function send<Kind extends keyof Exchanges>(
  host: Host,
  kind: Kind,
  event: Exchanges[Kind][0],
  fields: object = {},
): Promise<Exchanges[Kind][1] | undefined> {
  try {
    startFolder ??= await host.sessionRoot();
    const payload = {
      session_id: await host.sessionId(),
      ...fields,
      mod_event: { kind, ...event },
    };
    const { stdout } = await host.run([`${host.pluginRoot}/bin/handoff`, "mod"], {
      stdin: JSON.stringify(payload),
      // The session's folder may have been removed.
      cwd: host.pluginRoot,
      // A Claude Code that another one started has that one's variables.
      env: {
        CLAUDE_PID: "",
        CLAUDE_PLUGIN_ROOT: host.pluginRoot,
        CLAUDE_PROJECT_DIR: startFolder,
        CLAUDE_CODE_SESSION_ID: payload.session_id,
      },
      timeoutMs: kind === "compact" ? COMPACT_TIMEOUT_MS : TIMEOUT_MS,
    });
    return JSON.parse(stdout) as Exchanges[Kind][1];
  } catch {
    return undefined;
  }
}
