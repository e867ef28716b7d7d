// Draws the bar: under the prompt where Claude Code has a place for it there, and else above it.

import type { Elements, RenderElement, RenderInput } from "claude-code";
import type { Host } from "./host.ts";
import type { Span } from "./protocol.ts";

const COLOURS = { green: "green", orange: "#ff8700", cyan: "cyan", red: "red" };

let spans: Span[] = [];
/** Claude Code 2.1.287 has no such place, and other surfaces than the terminal have none either. */
let hasPlaceBelow = false;

export function showBar(host: Host, bar: Span | null, hint: Span | null): void {
  const next = bar ? [bar, ...(hint ? [{ text: " · ", colour: null }, hint] : [])] : [];
  if (JSON.stringify(next) === JSON.stringify(spans)) return;
  spans = next;
  host.redraw();
}

/** Adds the bar to what Claude Code and other mods draw at one of the two places. */
export function drawBar(
  { Box, Text }: Pick<Elements["terminal"], "Box" | "Text">,
  e: RenderInput,
  theirs: RenderElement,
): RenderElement {
  const isBelow = e.component === "StatusLine";
  hasPlaceBelow ||= isBelow;
  const isShownBelow = hasPlaceBelow && e.surface === "terminal";
  if (spans.length === 0 || isBelow !== isShownBelow) return theirs;
  return (
    <Box flexDirection="column">
      {theirs}
      <Text wrap="truncate">
        {spans.map(({ text, colour }) =>
          colour ? <Text color={COLOURS[colour]}>{text}</Text> : text,
        )}
      </Text>
    </Box>
  );
}
