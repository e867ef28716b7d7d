// Reports how full the context is, and follows what the command hooks leave in the session's state.
//
// A timer does this, so that neither a turn nor a tool call waits for it.

import { showBar } from "./bar.tsx";
import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import type { StateFile, View } from "./protocol.ts";
import { takeQuestions } from "./questions.ts";

const TICK_MS = 500;

type Usage = Awaited<ReturnType<Host["usage"]>>;

let latest: { session: string; view: View | undefined } | undefined;
/** A turn has begun in this session. Until then no window is reported. */
let workingSession: string | undefined;
/** These are the figures at the start of the first turn, when the window may still be about to change. */
let unsettled: string | undefined;
let isReportDue = true;
let compactions = 0;
let ticking: Promise<void> | undefined;

export function startFollowing(host: Host): void {
  host.every(TICK_MS, () => {
    ticking ??= tick(host)
      .catch(() => undefined)
      .finally(() => (ticking = undefined));
  });
}

export function reportSoon(): void {
  isReportDue = true;
}

/** Only a session's first turn waits, so that its hooks have a window from the start. */
export async function turnStarted(host: Host): Promise<void> {
  const session = await host.sessionId();
  if (session === workingSession) {
    reportSoon();
    return;
  }
  await ticking;
  workingSession = session;
  unsettled = figures(await report(host, session, false));
}

/** The window is settled once it has changed, or the model has replied. */
function figures({ context: { breakdown } }: Usage): string {
  return JSON.stringify([breakdown?.autoCompactThreshold, breakdown?.apiUsage]);
}

/** Figures that are read during a compaction tell of a context that is about to go. */
export async function withoutReports<T>(compact: () => Promise<T>): Promise<T> {
  compactions += 1;
  try {
    return await compact();
  } finally {
    compactions -= 1;
    reportSoon();
  }
}

async function tick(host: Host): Promise<void> {
  const session = await host.sessionId();
  // The next event may be the end of the turn, which can come after a compaction.
  if (unsettled !== undefined && unsettled !== figures(await host.usage())) {
    unsettled = undefined;
    reportSoon();
  }
  const idleAt = latest?.view?.idle_at ?? Infinity;
  const hasNews = isReportDue || session !== latest?.session;
  if (compactions === 0 && (hasNews || Date.now() >= idleAt * 1000)) {
    await report(host, session, !hasNews);
  }
  const view = latest?.view;
  if (!view?.state_file || latest?.session !== session) return;
  const state = JSON.parse(await host.readFile(view.state_file)) as StateFile;
  if (state.data.claude_mod === undefined) return;
  showBar(host, state.data.claude_mod.bar, view.hint);
  if (state.data.claude_mod.has_question) await takeQuestions(host, session);
}

/** Sends the figures in the form in which a status line is given them, and returns them. */
async function report(host: Host, session: string, isIdle: boolean): Promise<Usage> {
  isReportDue = false;
  const usage = await host.usage();
  const { context, rateLimits } = usage;
  const { breakdown } = context;
  const { statusLine } = (await host.settings()) as { statusLine?: { command?: string } };
  const window = breakdown && {
    tokens: breakdown.rawMaxTokens,
    compacts_at: breakdown.autoCompactThreshold ?? context.window,
  };
  const limits = rateLimits.map(({ kind, percentUsed, resetsAt }): [string, object] => [
    kind,
    { used_percentage: percentUsed, resets_at: Math.floor(Date.parse(resetsAt ?? "") / 1000) },
  ]);
  const event = {
    window: session === workingSession ? (window ?? null) : null,
    status_command: statusLine?.command ?? null,
    is_idle: isIdle,
  };
  const view = await send(host, "report", event, {
    session_id: session,
    context_window: { context_window_size: context.window, current_usage: breakdown?.apiUsage },
    rate_limits: Object.fromEntries(limits),
  });
  latest = { session, view };
  showBar(host, view?.bar ?? null, view?.hint ?? null);
  if (view?.notice) host.log(view.notice);
  return usage;
}
