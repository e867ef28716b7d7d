// Offers the model our tools, and keeps our own forks from running any tool.

import type { ToolCallInput } from "claude-code";
import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import { isForking } from "./questions.ts";

type Answer = { deny: string } | { result: string };

const NO_TOOL = { deny: "No tool can run here. Answer from what you have." };

/** Claude Code adds these to a call's arguments. */
const ADDED_FIELDS = ["tool", "tool_use_id", "agentId"];
/** These are the names of our tools, by the names that Claude Code has given them. */
const names = new Map<string, string>();

export async function offerTools(host: Host): Promise<void> {
  const offered = await send(host, "start", {});
  for (const { name, description, inputSchema } of offered?.tools ?? []) {
    names.set((await host.registerTool({ name, description, inputSchema })).tool, name);
  }
}

/** Claude Code denies a fork's call only after the user's PreToolUse hooks and our guard have run. */
export async function stopFork(host: Host, e: ToolCallInput): Promise<Answer | undefined> {
  return isForking() && (await isFork(host, e.agentId)) ? NO_TOOL : undefined;
}

export async function answerTool(host: Host, e: ToolCallInput): Promise<Answer | undefined> {
  const name = names.get(e.tool);
  if (name === undefined) return undefined;
  if (await isFork(host, e.agentId)) return NO_TOOL;
  const input = Object.fromEntries(
    Object.entries(e).filter(([key]) => !ADDED_FIELDS.includes(key)),
  );
  // A call that a mod answers meets no permission check, so a rule of the user's is heeded here.
  const { decision, rule, reason } = await host.checkTool({ tool: e.tool, input });
  if (rule !== undefined && decision !== "allow") return { deny: reason ?? rule };
  const answer = await send(host, "tool", { name, arguments: input });
  if (answer === undefined) return undefined;
  return "error" in answer ? { deny: answer.error } : { result: answer.text };
}

/** A fork has an agent's id, but is not one of the session's agents (2.1.358). */
async function isFork(host: Host, agentId: string | undefined): Promise<boolean> {
  return agentId !== undefined && !(await host.agents()).some((agent) => agent.id === agentId);
}
