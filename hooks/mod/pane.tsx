// Draws the pane of `/handoff-notes`, and passes on what the user does in it.

import type { Elements, RenderElement } from "claude-code";
import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import type { Action, Item, Pane } from "./protocol.ts";

export const PANE_ID = "handoff-notes";
const MAX_LISTED = 12;
/** The title, the remarks, the keys and the receipt take a row each. */
const OTHER_ROWS = 4;

type Parts = Pick<Elements["terminal"], "Box" | "Button" | "Input" | "Text">;
type Screen = "list" | "item" | "editor";
const STEPS: Partial<Record<string, number>> = { previous: -1, next: 1 };

let pane: Pane | null = null;
let chosen = 0;
let screen: Screen = "list";
let receipt = "";
/** Claude Code empties a field when it is submitted, so each edit gets a field with a new key. */
let edits = 0;

export async function openPane(host: Host, opened: Pane): Promise<void> {
  pane = opened;
  chosen = 0;
  screen = "list";
  receipt = "";
  const rows = MAX_LISTED + OTHER_ROWS;
  await host.openPane({ id: PANE_ID, title: opened.title, rows, focus: true, closeOnEscape: true });
  host.redraw();
}

/**
 * Claude Code's arrow keys walk a pane's buttons only while all of it is shown, and its focus keeps
 * a position, not a row (2.1.358). So the list has one button that stays focused, and a move to the
 * arrow before or after it chooses another row. Returns whether this was such a move.
 */
export function stepTo(host: Host, key: string | undefined): boolean {
  const step = STEPS[key ?? ""];
  if (!pane || step === undefined) return false;
  chosen = Math.max(0, Math.min(chosen + step, pane.items.length - 1));
  host.redraw();
  return true;
}

export function drawPane(host: Host, parts: Parts, rows: number): RenderElement | undefined {
  const item = pane?.items[chosen];
  if (!pane || !item) return undefined;
  if (screen === "list") return drawList(host, parts, pane, item, rows);
  const { Box, Button, Input, Text } = parts;
  const { labels } = pane;
  const save = (text: string): void =>
    void (text === item.text || text.trim() === ""
      ? show(host, "list")
      : review(host, "edit", text));
  return (
    <Box flexDirection="column" rowGap={1}>
      {screen === "editor" ? (
        <Input
          key={firstKey()}
          label={item.id}
          value={item.text}
          submitLabel={labels.save}
          onSubmit={save}
        />
      ) : (
        <Text>
          {item.id} {item.text} <Text dimColor>({item.remarks})</Text>
        </Text>
      )}
      <Box columnGap={2}>
        <Button key="back" label={labels.back} onPress={() => void show(host, "list")} />
        {screen === "item" && drawActions(host, parts, pane)}
      </Box>
    </Box>
  );
}

function drawList(host: Host, parts: Parts, shown: Pane, item: Item, rows: number): RenderElement {
  const { Box, Button, Text } = parts;
  const { title, items, labels } = shown;
  const count = Math.max(1, Math.min(rows - OTHER_ROWS, MAX_LISTED));
  const first = Math.max(0, Math.min(chosen - Math.floor(count / 2), items.length - count));
  const line = ({ id, text }: Item): string => `${id.padEnd(4)} ${text}`;
  return (
    <Box flexDirection="column">
      <Box columnGap={1} height={1} overflow="hidden">
        <Button key="previous" plain label="↑" onPress={() => void stepTo(host, "previous")} />
        <Text color="cyan" wrap="truncate">
          {title}
        </Text>
      </Box>
      {items.slice(first, first + count).map((listed) => (
        <Box height={1} overflow="hidden">
          {listed === item ? (
            <Button
              key="chosen"
              plain
              autoFocus
              label={line(listed)}
              onPress={() => void show(host, "item")}
            />
          ) : (
            <Text wrap="truncate">{line(listed)}</Text>
          )}
        </Box>
      ))}
      <Box columnGap={1} height={1} overflow="hidden">
        <Button key="next" plain label="↓" onPress={() => void stepTo(host, "next")} />
        <Text dimColor wrap="truncate">
          {item.id}: {item.remarks}
        </Text>
      </Box>
      <Box columnGap={2} height={1} overflow="hidden">
        {drawActions(host, parts, shown)}
        <Text dimColor wrap="truncate">
          {labels.keys}
        </Text>
      </Box>
      <Text wrap="truncate">{receipt}</Text>
    </Box>
  );
}

function drawActions(host: Host, { Box, Button }: Parts, { labels }: Pane): RenderElement {
  return (
    <Box columnGap={2} flexShrink={0}>
      <Button plain hotkey="d" label={labels.drop} onPress={() => void review(host, "drop")} />
      <Button plain hotkey="e" label={labels.edit} onPress={() => void show(host, "editor")} />
      <Button plain hotkey="k" label={labels.keep} onPress={() => void review(host, "keep")} />
    </Box>
  );
}

async function review(host: Host, action: Action, text?: string): Promise<void> {
  const item = pane?.items[chosen];
  const answer = item && (await send(host, "review", { action, id: item.id, text }));
  if (!answer) return;
  // The whole receipt stays on the screen after the pane is closed, with the way to undo a drop.
  for (const line of answer.text.split("\n")) host.log(line);
  receipt = answer.text.split("\n")[0] ?? "";
  pane = answer.pane;
  if (pane === null) {
    await host.closePane({ id: PANE_ID });
    return;
  }
  chosen = Math.min(chosen, pane.items.length - 1);
  await show(host, "list");
}

async function show(host: Host, wanted: Screen): Promise<void> {
  screen = wanted;
  if (wanted === "editor") edits += 1;
  host.redraw();
  await host.focus({ requestId: PANE_ID, key: firstKey() });
}

/** On each screen, the element with this key has the keyboard at first. */
function firstKey(): string {
  return { list: "chosen", item: "back", editor: `text-${String(edits)}` }[screen];
}
