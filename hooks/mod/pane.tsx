// Draws the pane of `/handoff-notes`, and passes on what the user does in it.

import type { Elements, RenderElement } from "claude-code";
import { send } from "./binary.ts";
import type { Host } from "./host.ts";
import type { Action, Pane } from "./protocol.ts";

export const PANE_ID = "handoff-notes";
/** The arrow keys walk a pane's rows only while all of it is shown, so the list moves instead. */
const SHOWN_ITEMS = 9;
const OTHER_ROWS = 11;
const ITEM_KEY = "item-";
const INPUT_KEY = "text";

let pane: Pane | null = null;
let chosen = 0;
let isEditing = false;
let receipt = "";

export async function openPane(host: Host, opened: Pane): Promise<void> {
  pane = opened;
  chosen = 0;
  isEditing = false;
  receipt = "";
  const rows = Math.min(opened.items.length, SHOWN_ITEMS) + OTHER_ROWS;
  await host.openPane({ id: PANE_ID, title: opened.title, rows, focus: true, closeOnEscape: true });
  host.redraw();
}

export function focusMoved(host: Host, key: string | undefined): void {
  const index = pane?.items.findIndex((item) => ITEM_KEY + item.id === key) ?? -1;
  if (index >= 0 && index !== chosen) {
    chosen = index;
    host.redraw();
  }
}

export function drawPane(
  host: Host,
  { Box, Button, Input, Text }: Pick<Elements["terminal"], "Box" | "Button" | "Input" | "Text">,
  columns: number,
): RenderElement | undefined {
  const item = pane?.items[chosen];
  if (!pane || !item) return undefined;
  const { title, items, labels } = pane;
  const first = Math.max(0, Math.min(chosen - (SHOWN_ITEMS >> 1), items.length - SHOWN_ITEMS));
  const list = (
    <Box flexDirection="column" rowGap={1}>
      <Box flexDirection="column">
        {items.slice(first, first + SHOWN_ITEMS).map(({ id, text }) => (
          <Box height={1} width={columns} overflow="hidden">
            <Button
              key={ITEM_KEY + id}
              plain
              label={`${id.padEnd(4)} ${text}`}
              {...(id === item.id ? { autoFocus: true } : {})}
              onPress={() => void setEditing(host, true)}
            />
          </Box>
        ))}
      </Box>
      <Text>
        {item.id} {item.text} <Text dimColor>({item.remarks})</Text>
      </Text>
      <Box columnGap={2} flexWrap="wrap">
        <Button plain hotkey="d" label={labels.drop} onPress={() => void review(host, "drop")} />
        <Button plain hotkey="e" label={labels.edit} onPress={() => void setEditing(host, true)} />
        <Button plain hotkey="k" label={labels.keep} onPress={() => void review(host, "keep")} />
        <Text dimColor>{labels.keys}</Text>
      </Box>
    </Box>
  );
  const editor = (
    <Box flexDirection="column" rowGap={1}>
      <Input
        key={INPUT_KEY}
        label={item.id}
        value={item.text}
        submitLabel={labels.save}
        onSubmit={(text) =>
          void (text === item.text ? setEditing(host, false) : review(host, "edit", text))
        }
      />
      <Button label={labels.cancel} onPress={() => void setEditing(host, false)} />
    </Box>
  );
  return (
    <Box flexDirection="column" rowGap={1}>
      <Text color="cyan">{title}</Text>
      {isEditing ? editor : list}
      <Text dimColor>{receipt}</Text>
    </Box>
  );
}

async function review(host: Host, action: Action, text?: string): Promise<void> {
  const item = pane?.items[chosen];
  const answer = item && (await send(host, "review", { action, id: item.id, text }));
  if (!answer) return;
  pane = answer.pane;
  receipt = answer.text;
  if (pane === null) {
    host.log(receipt);
    await host.closePane({ id: PANE_ID });
    return;
  }
  chosen = Math.min(chosen, pane.items.length - 1);
  await setEditing(host, false);
}

async function setEditing(host: Host, wanted: boolean): Promise<void> {
  isEditing = wanted;
  host.redraw();
  const key = wanted ? INPUT_KEY : ITEM_KEY + (pane?.items[chosen]?.id ?? "");
  await host.focus({ requestId: PANE_ID, key });
}
