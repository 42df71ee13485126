/** What the buttons and the keys do. */

import { clamp } from "../format.ts";
import type { Position } from "./recorder.ts";
import type { Recording } from "./recording.ts";
import { firstLane, LANES, type Timeline, warpOf } from "./timeline.ts";

interface Move {
  label: string;
  name: string;
  /** The first is the one that is shown. */
  keys: string[];
  to: (timeline: Timeline, step: number, warp: number) => number | null;
  /** Whether the chosen thread stays chosen, though another warp ran last. */
  keepsThread?: boolean;
}

export const MOVES: Move[][] = [
  [
    { label: "|◀", name: "Go to the start", keys: ["Home"], to: (_, step) => (step ? 0 : null) },
    {
      label: "◀ Barrier",
      name: "Run back to a barrier",
      keys: ["B"],
      to: (timeline, step) => timeline.barrier(step, -1),
      keepsThread: true,
    },
    {
      label: "◀ Over",
      name: "Step back over calls",
      keys: ["ArrowUp", "N"],
      to: (timeline, step, warp) => timeline.over(step, warp, -1),
    },
    {
      label: "◀ Back",
      name: "Step back",
      keys: ["ArrowLeft", "S"],
      to: (timeline, step, warp) => timeline.into(step, warp, -1),
    },
  ],
  [
    {
      label: "Into ▶",
      name: "Step into",
      keys: ["ArrowRight", "s"],
      to: (timeline, step, warp) => timeline.into(step, warp, 1),
    },
    {
      label: "Over ▶",
      name: "Step over",
      keys: ["ArrowDown", "n"],
      to: (timeline, step, warp) => timeline.over(step, warp, 1),
    },
    {
      label: "Out ▶",
      name: "Step out",
      keys: ["o"],
      to: (timeline, step, warp) => timeline.over(step, warp, 1, true),
    },
    {
      label: "Barrier ▶",
      name: "Run to the next barrier",
      keys: ["b"],
      to: (timeline, step) => timeline.barrier(step, 1),
      keepsThread: true,
    },
    {
      label: "▶|",
      name: "Go to the end",
      keys: ["End"],
      to: ({ count }, step) => (step < count - 1 ? count - 1 : null),
      keepsThread: true,
    },
  ],
];

const THREAD_KEYS: Record<string, number> = { j: 1, k: -1, J: LANES, K: -LANES };

/** The same thread if its warp ran the step, so that one which sits it out can be watched. */
export function threadFor(timeline: Timeline, step: number, thread: number): number {
  const first = timeline.warp(step) * LANES;
  if (first === warpOf(thread) * LANES) return thread;
  const alike = first + (thread % LANES);
  return timeline.has(step, alike) ? alike : first + firstLane(timeline.mask(step));
}

export function moved(move: Move, timeline: Timeline, { step, thread }: Position): Position | null {
  const to = move.to(timeline, step, warpOf(thread));
  if (to === null) return null;
  return { step: to, thread: move.keepsThread ? thread : threadFor(timeline, to, thread) };
}

/** Null if the key is not the debugger's. */
export function keyedMove(
  event: KeyboardEvent,
  recording: Recording,
  from: Position,
): Position | null {
  const isInField = event.target instanceof HTMLInputElement;
  if (isInField || event.ctrlKey || event.metaKey || event.altKey) return null;
  const change = THREAD_KEYS[event.key];
  if (change) return { ...from, thread: clamp(from.thread + change, 0, recording.threads - 1) };
  const move = MOVES.flat().find(({ keys }) => keys.includes(event.key));
  return move ? (moved(move, recording.timeline, from) ?? from) : null;
}
