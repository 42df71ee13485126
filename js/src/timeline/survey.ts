/** One pass over the entries around a window, which may be a million. It makes no object for each. */

import type { Span } from "../messages.ts";
import type { Ring, Run, TimelineStore } from "./entries.ts";
import { isNvtx, KINDS } from "./kinds.ts";

export const MAX_DEPTH = 6;
/** More would hide the work that they connect. */
export const MAX_ARROWS = 200;

/** Of the entries that are narrower than one of so many cells, one of each sort is drawn there. */
const CELLS = 1600;
const [NODE, RANGE, WAIT] = (["node", "range", "wait"] as const).map((x) => KINDS.indexOf(x));
const NVTX_KINDS = KINDS.reduce((bits, kind, at) => bits | (Number(isNvtx(kind)) << at), 0);

export class Survey {
  /** The earliest start, in the window or not. */
  origin = Infinity;
  /** By stream, how many lanes of NVTX ranges it needs; -1 if it has no entry. */
  readonly lanes: Int8Array;
  readonly hasNodes: Uint8Array;

  // The rest is of the entries in the window.
  /** The numbers of those that stand for all. */
  readonly drawn: number[] = [];
  last = -1;
  /** Each has a bit for each of `KINDS`. */
  kinds = 0;
  untimedKinds = 0;
  /** The numbers of those that wait for another stream, as far as one more than can be drawn. */
  readonly waits: number[] = [];
  /** By label. */
  readonly counts: Uint32Array;
  readonly timedCounts: Uint32Array;
  readonly seconds: Float64Array;

  #cells: (Int32Array | undefined)[];

  constructor(store: TimelineStore, window: Span) {
    const [streams, labels] = [store.streams.length, store.labels.size];
    this.lanes = new Int8Array(streams).fill(-1);
    this.hasNodes = new Uint8Array(streams);
    this.#cells = new Array(streams).fill(undefined);
    this.counts = new Uint32Array(labels);
    this.timedCounts = new Uint32Array(labels);
    this.seconds = new Float64Array(labels);
    for (const run of store.around(window)) this.#add(store.ring, run, ...window);
  }

  get hasPins(): boolean {
    return (this.untimedKinds & ~NVTX_KINDS) !== 0;
  }

  #add(ring: Ring, { from, to, base }: Run, left: number, right: number): void {
    const { lanes, hasNodes, counts, timedCounts, seconds, waits } = this;
    const cellsPerSecond = CELLS / (right - left);
    let { origin, last, kinds, untimedKinds } = this;
    for (let slot = from; slot < to; slot++) {
      if (ring.successor[slot] !== base + slot + 1) continue;
      const kind = ring.kind[slot] as number;
      const stream = ring.stream[slot] as number;
      const depth = ring.depth[slot] as number;
      const start = ring.start[slot] as number;
      const end = ring.end[slot] as number;
      const needed = (NVTX_KINDS >> kind) & 1 && Math.min(depth + 1, MAX_DEPTH);
      if (needed > (lanes[stream] as number)) lanes[stream] = needed;
      if (kind === NODE) hasNodes[stream] = 1;
      if (start < origin) origin = start;
      if (end < left || depth >= MAX_DEPTH) continue;
      if (kind === WAIT && waits.length <= MAX_ARROWS && waitsForAnother(ring, slot, right)) {
        waits.push(base + slot);
      }
      if (start > right) continue;

      const label = ring.label[slot] as number;
      last = base + slot;
      kinds |= 1 << kind;
      (counts[label] as number)++;
      if (ring.timed[slot]) {
        (timedCounts[label] as number)++;
        (seconds[label] as number) += end - start;
      } else untimedKinds |= 1 << kind;

      if ((end - start) * cellsPerSecond < 1) {
        const cells = this.#cells[stream] ?? this.#addCells(stream);
        const cell = start > left ? ((start - left) * cellsPerSecond) | 0 : 0;
        const sort = 1 << (kind === RANGE ? KINDS.length + depth : kind);
        if ((cells[cell] as number) & sort) continue;
        (cells[cell] as number) |= sort;
      }
      this.drawn.push(last);
    }
    Object.assign(this, { origin, last, kinds, untimedKinds });
  }

  #addCells(stream: number): Int32Array {
    this.#cells[stream] = new Int32Array(CELLS + 1);
    return this.#cells[stream];
  }
}

function waitsForAnother(ring: Ring, slot: number, right: number): boolean {
  const cause = ring.cause[slot] as number;
  const record = cause % ring.capacity;
  if (cause < 0 || ring.successor[record] !== cause + 1) return false;
  return (ring.start[record] as number) <= right && ring.stream[record] !== ring.stream[slot];
}
