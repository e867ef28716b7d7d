// This mod runs inside Claude Code, beside the command hooks, and passes its events to our binary.
//
// Everything that it does has a fallback in those hooks. Claude Code skips a hook of a mod that
// throws or is late, and refuses the whole mod if it names an event or a call that the release
// lacks. So only those of 2.1.287 are named.

import type { EngineInterface, Register } from "claude-code";
import { drawBar } from "./bar.tsx";
import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import { drawPane, openPane, PANE_ID, stepTo } from "./pane.tsx";
import { reportSoon, startFollowing, turnStarted, withoutReports } from "./session.ts";
import { answerTool, offerTools } from "./tools.ts";

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    startFollowing(hostOf($));
    await offerTools(hostOf($));
    return next(e);
  });

  on("turn.start", async ($, e, next) => {
    await turnStarted(hostOf($));
    return next(e);
  });

  on("session.measure", (_, e, next) => {
    reportSoon();
    return next(e);
  });

  // This is `session.load`, which 2.1.287 lacks. No other event of the session has an `id`.
  on("session.*", { id: /./ }, async ($, e, next) => {
    const before = await $.session.id();
    const result = await next(e);
    const { id, messages } = e as { id: string; messages?: { handle?: string }[] };
    if (id === before && messages && !(result as { skip?: string }).skip) {
      await send(hostOf($), "rewind", { last_kept: messages.at(-1)?.handle ?? null });
      reportSoon();
    }
    return result;
  });

  on("session.compact", ($, e, next) => {
    if (e.agentId !== undefined) return next(e);
    return withoutReports(async () => {
      // "Summarize up to here" leaves out later turns that still count.
      const isWhole =
        e.trigger === "manual" && e.messages.length === (await $.session.messages()).length;
      const event = {
        is_ahead_of_time: e.trigger === "precompute",
        last_line: (isWhole ? e.messages.at(-1)?.handle : null) ?? null,
      };
      const answer = await send(hostOf($), "compact", event, {
        custom_instructions: e.instructions,
      });
      return next(answer?.instructions ? { ...e, instructions: answer.instructions } : e);
    });
  });

  on("command.run", { command: /^auto-handoff:/ }, async ($, e, next) => {
    const fields = { command_name: e.command, command_args: e.args, cwd: await $.session.cwd() };
    const event = { can_draw: e.origin.kind === "composer" };
    const answer = await send(hostOf($), "command", event, fields);
    if (!answer) return next(e);
    reportSoon();
    if (answer.pane) await openPane(hostOf($), answer.pane);
    return answer.text === undefined ? {} : { text: answer.text, isTextDisplayOnly: true };
  });

  on(
    "tool.call",
    { tool: /^mcp__auto-handoff__/ },
    async ($, e, next) => (await answerTool(hostOf($), e)) ?? next(e),
  );

  on("ui.render", { component: "StatusLine" }, async ($, e, next) =>
    drawBar($.ui.resolve(e), e, await next(e)),
  );

  on("ui.render", { component: "AbovePrompt" }, async ($, e, next) =>
    drawBar($.ui.resolve(e), e, await next(e)),
  );

  on(
    "ui.render",
    { component: "Pane", requestId: PANE_ID },
    ($, e, next) => drawPane(hostOf($), $.ui.resolve(e), e.props.scroll.bodyRows) ?? next(e),
  );

  on("ui.focus", { requestId: PANE_ID }, ($, e, next) =>
    stepTo(hostOf($), e.element) ? { deny: "the list moves instead" } : next(e),
  );

  // Claude Code would draw the answer as Markdown, which turns `__init__.py` into "init.py".
  on("ui.render", { component: "CommandOutput" }, ($, e, next) => {
    if (!e.props.command.startsWith("auto-handoff:")) return next(e);
    const { Box, Text } = $.ui.resolve(e);
    return (
      <Box>
        <Text dimColor>{"  ⎿  "}</Text>
        <Text>{e.props.text.replace(/^(auto-handoff: )+/, "")}</Text>
      </Box>
    );
  });
};

function hostOf($: EngineInterface): Host {
  return {
    pluginRoot: $.plugin.root,
    sessionId: () => $.session.id(),
    sessionRoot: () => $.session.root(),
    usage: () => $.session.usage({ breakdown: "summary" }),
    settings: () => $.settings.read(),
    run: (words, options) => $.process.run(words, options),
    readFile: (path) => $.fs.read(path),
    after: (delay, act) => $.clock.after(delay, act),
    every: (interval, act) => $.clock.every(interval, act),
    fork: (request, options) => $.model.fork(request, options),
    complete: (request, options) => $.model.complete(request, options),
    agents: () => $.agent.list(),
    registerTool: (tool) => $.tool.register(tool),
    checkTool: (call) => $.tool.check(call),
    log: (text) => {
      $.ui.log(text);
    },
    redraw: () => {
      $.ui.invalidate("ui.render");
    },
    openPane: (pane) => $.ui.open(pane),
    closePane: (pane) => $.ui.close(pane),
    focus: (element) => $.ui.focus(element),
  };
}
