// Asks a model the questions that our binaries have left, with the session's own login.

import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import type { ModelResult, Question } from "./protocol.ts";

/** Claude Code's own limit for a text alone is 1,024 tokens. */
const MAX_REPLY_TOKENS = 16_000;

/** Resolves once the questions are taken, and leaves the model to answer in the background. */
export async function takeQuestions(host: Host, session: string): Promise<void> {
  const fields = { session_id: session };
  const taken = await send(host, "take_questions", {}, fields);
  for (const question of taken?.questions ?? []) {
    void ask(host, question).then((result) =>
      send(host, "answer", { id: question.id, result }, fields),
    );
  }
}

async function ask(host: Host, question: Question): Promise<ModelResult> {
  const { prompt, model } = question;
  const stop = new AbortController();
  const timer = host.after(question.limit_ms, () => {
    stop.abort();
  });
  const options = { signal: stop.signal };
  try {
    if (model === null) return await host.fork({ prompt }, options);
    return await host.complete({ model, prompt, maxTokens: MAX_REPLY_TOKENS }, options);
  } catch (error) {
    return { isAnswered: false, error: String(error) };
  } finally {
    timer.cancel();
  }
}
