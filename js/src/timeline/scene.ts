/** Where everything in a window of the timeline goes. */

import type { Span } from "../messages.ts";
import type { Entry, Stream, TimelineStore } from "./entries.ts";
import { isNvtx } from "./kinds.ts";
import { MAX_ARROWS, Survey } from "./survey.ts";

export const RULER_HEIGHT = 22;
export const MAX_ROWS = 64;

const WORK_HEIGHT = 22;
const RANGE_HEIGHT = 16;
const NODE_HEIGHT = 18;
const ROW_PADDING = 8;
const REACH_PIXELS = 5;

export interface Row {
  stream: Stream;
  top: number;
  height: number;
  /** How many lanes of NVTX ranges lie above its work. */
  lanes: number;
}

export interface Scene {
  window: Span;
  /** The ruler counts from this time. */
  origin: number;
  rows: Map<Stream, Row>;
  hiddenRows: number;
  height: number;
  /** Where many fall on one pixel, only one of each sort. */
  entries: Entry[];
  arrows: [record: Entry, wait: Entry][];
  /** Whether there are too many arrows to draw. */
  isCrowded: boolean;
  survey: Survey;
}

export function buildScene(store: TimelineStore, window: Span): Scene {
  const survey = new Survey(store, window);
  // The rows are those of whole bursts, so that they keep still while the user zooms.
  const inOrder = store.streams
    .map((stream, id) => ({ stream, id, lanes: survey.lanes[id] as number }))
    .filter(({ lanes }) => lanes >= 0)
    .sort(({ stream: a }, { stream: b }) => a.device - b.device || +a.handle - +b.handle);
  const rows = new Map<Stream, Row>();
  let top = RULER_HEIGHT;
  for (const { stream, id, lanes } of inOrder.slice(0, MAX_ROWS)) {
    const below = survey.hasNodes[id] ? NODE_HEIGHT + 1 : 0;
    const height = 2 * ROW_PADDING + lanes * (RANGE_HEIGHT + 1) + WORK_HEIGHT + below;
    rows.set(stream, { stream, top, height, lanes });
    top += height;
  }

  const shown = (number: number) => {
    const entry = store.get(number);
    return entry && rows.has(entry.stream) ? [entry] : [];
  };
  return {
    window,
    origin: inOrder.length ? survey.origin : window[0],
    rows,
    hiddenRows: inOrder.length - rows.size,
    height: Math.max(top, RULER_HEIGHT + 2 * ROW_PADDING + WORK_HEIGHT),
    entries: survey.drawn.flatMap(shown),
    arrows: survey.waits
      .flatMap(shown)
      .flatMap((wait) => shown(wait.cause).map((record): [Entry, Entry] => [record, wait])),
    isCrowded: survey.waits.length > MAX_ARROWS,
    survey,
  };
}

export function laneOf({ rows }: Scene, { stream, kind, depth }: Entry) {
  const row = rows.get(stream) as Row;
  const above = isNvtx(kind) ? depth : row.lanes;
  const top = row.top + ROW_PADDING + above * (RANGE_HEIGHT + 1);
  if (kind === "node") return { top: top + WORK_HEIGHT + 1, height: NODE_HEIGHT };
  return { top, height: isNvtx(kind) ? RANGE_HEIGHT : WORK_HEIGHT };
}

export function pixelOf({ window }: Scene, width: number, time: number): number {
  return ((time - window[0]) / (window[1] - window[0])) * width;
}

/** The entry under a point. A sliver that is near wins, or it could never be reached. */
export function entryAt(scene: Scene, width: number, x: number, y: number): Entry | null {
  let [found, best] = [null as Entry | null, Infinity];
  for (const entry of scene.entries) {
    const left = pixelOf(scene, width, entry.start);
    const right = pixelOf(scene, width, entry.end);
    if (x < left - REACH_PIXELS || x > right + REACH_PIXELS) continue;
    const { top, height } = laneOf(scene, entry);
    const score = Math.max(left - x, x - right, 0) + (right - left > 2 ? 3 : 0);
    if (top <= y && y < top + height && score < best) [found, best] = [entry, score];
  }
  return found;
}

/** A window with a little room around these times. */
export function framing(start: number, end: number): Span {
  const margin = Math.max((end - start) * 0.025, end > start ? 1e-7 : 1e-5);
  return [start - margin, end + margin];
}
