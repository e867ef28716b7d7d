// Offers the model our tools, and answers its calls to them.

import type { ToolCallInput } from "claude-code";
import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import type { OfferedTool } from "./protocol.ts";

type Answer = { deny: string } | { result: string };

/** Claude Code adds these to a call's arguments. */
const ADDED_FIELDS = ["tool", "tool_use_id", "agentId"];
/** These are our tools, by the names that Claude Code has given them. */
const tools = new Map<string, OfferedTool>();

export async function offerTools(host: Host): Promise<void> {
  const offered = await send(host, "start", {});
  for (const tool of offered?.tools ?? []) {
    const { name, description, inputSchema } = tool;
    tools.set((await host.registerTool({ name, description, inputSchema })).tool, tool);
  }
}

export async function answerTool(host: Host, e: ToolCallInput): Promise<Answer | undefined> {
  const tool = tools.get(e.tool);
  if (tool === undefined) return undefined;
  const input = Object.fromEntries(
    Object.entries(e).filter(([key]) => !ADDED_FIELDS.includes(key)),
  );
  // A call that a mod answers meets no permission check, so the user's rules and mode are heeded here.
  const {
    decision,
    rule,
    reason = "It is not allowed.",
  } = await host.checkTool({
    tool: e.tool,
    input,
  });
  if (decision === "deny" || (decision === "ask" && rule !== undefined)) return { deny: reason };
  if (!tool.annotations.readOnlyHint) {
    // Only the reason tells a mod of the mode (2.1.358).
    if (decision === "ask" && reason.includes("plan mode")) return { deny: reason };
    if (await mayBeFork(host, e.agentId)) return { deny: "Nothing can be saved from here." };
  }
  const answer = await send(host, "tool", { name: tool.name, arguments: input });
  if (answer === undefined) return undefined;
  return "error" in answer ? { deny: answer.error } : { result: answer.text };
}

/** Neither a fork nor a workflow's agent is listed, and nothing tells the two apart (2.1.358). */
async function mayBeFork(host: Host, agentId: string | undefined): Promise<boolean> {
  return agentId !== undefined && !(await host.agents()).some((agent) => agent.id === agentId);
}
