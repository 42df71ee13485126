/** The steps of a block, and the ways to move through them. */

import type { RecordedBlock, StepColumns } from "../messages.ts";
import { type Columns, cell } from "./columns.ts";

export const LANES = 32;
export type Direction = 1 | -1;

export class Timeline {
  readonly count: number;
  #steps: Columns<StepColumns>;
  #places: RecordedBlock["places"];
  #depths: number[] = [];
  /** For each step, 1 if its statement ends with it. */
  #isEnd: Uint8Array;
  /** For each step, 1 if all threads then wait at a barrier. */
  #isRelease: Uint8Array;

  constructor(steps: Columns<StepColumns>, places: RecordedBlock["places"]) {
    [this.#steps, this.#places, this.count] = [steps, places, steps.places.length];
    for (const [caller] of places) this.#depths.push((this.#depths[caller] ?? 0) + 1);
    this.#isEnd = new Uint8Array(this.count).fill(1);
    this.#isRelease = new Uint8Array(this.count);
    const latest = new Map<number, number>();
    let waiting: number[] = [];
    for (let step = 0; step < this.count; step++) {
      const [warp, mask] = [this.warp(step), this.mask(step)];
      const key = this.place(step) * LANES + warp;
      if (steps.resumes[step]) this.#isEnd[latest.get(key) ?? step] = 0;
      latest.set(key, step);
      if ((waiting[warp] ?? 0) & mask) [this.#isRelease[step - 1], waiting] = [1, []];
      if (steps.isBarrier[step]) waiting[warp] = (waiting[warp] ?? 0) | mask;
    }
    if (waiting.length) this.#isRelease[this.count - 1] = 1;
  }

  warp = (step: number): number => cell(this.#steps.warps, step);
  mask = (step: number): number => cell(this.#steps.masks, step);
  place = (step: number): number => cell(this.#steps.places, step);
  isBarrier = (step: number): boolean => Boolean(this.#steps.isBarrier[step]);
  isEnd = (step: number): boolean => Boolean(this.#isEnd[step]);
  callerOf = (place: number): number => cell(this.#places, place)[0];
  statementOf = (place: number): number => cell(this.#places, place)[1];

  has(step: number, thread: number): boolean {
    return this.warp(step) === warpOf(thread) && Boolean(this.mask(step) & (1 << (thread % LANES)));
  }

  /** The places of the calls that lead to a place, outermost first, and then that place. */
  stack(place: number): number[] {
    const places = [];
    for (let at = place; at >= 0; at = this.callerOf(at)) places.unshift(at);
    return places;
  }

  /** Each warp's latest step and each thread's, or -1 if it has not started. */
  positions(step: number, threads: number): { warps: Int32Array; threads: Int32Array } {
    const found = {
      warps: new Int32Array(Math.ceil(threads / LANES)).fill(-1),
      threads: new Int32Array(threads).fill(-1),
    };
    const seen = new Int32Array(found.warps.length);
    for (let at = step, left = threads; at >= 0 && left; at--) {
      const warp = this.warp(at);
      if (!seen[warp]) found.warps[warp] = at;
      for (let lanes = this.mask(at) & ~cell(seen, warp); lanes; lanes &= lanes - 1, left--) {
        found.threads[warp * LANES + firstLane(lanes)] = at;
      }
      seen[warp] = cell(seen, warp) | this.mask(at);
    }
    return found;
  }

  find(from: number, direction: Direction, test: (step: number) => boolean): number | null {
    for (let step = from + direction; step >= 0 && step < this.count; step += direction) {
      if (test(step)) return step;
    }
    return null;
  }

  /** The warp's next step. After its last, the next of any warp. */
  into(from: number, warp: number, direction: Direction): number | null {
    const own = this.find(from, direction, (step) => this.warp(step) === warp);
    return own ?? this.find(from, direction, () => true);
  }

  /** The end of the warp's next statement that is not in a call. `out` leaves this function too. */
  over(from: number, warp: number, direction: Direction, out = false): number | null {
    const latest = this.find(from + 1, -1, (step) => this.warp(step) === warp);
    const depth = (step: number) => cell(this.#depths, this.place(step));
    const limit = latest === null ? 1 : depth(latest) - Number(out);
    const isStop = (step: number) =>
      this.warp(step) === warp && depth(step) <= limit && this.isEnd(step);
    return (
      this.find(from, direction, isStop) ?? (out ? null : this.find(from, direction, this.isEnd))
    );
  }

  barrier(from: number, direction: Direction): number | null {
    return this.find(from, direction, (step) => Boolean(this.#isRelease[step]));
  }
}

export function warpOf(thread: number): number {
  return Math.floor(thread / LANES);
}

export function firstLane(mask: number): number {
  return 31 - Math.clz32(mask & -mask);
}
