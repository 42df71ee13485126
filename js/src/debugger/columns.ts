/** The columns of numbers that gpuwidget/notebook/debugger/packing.py writes. */

import type { Span } from "../messages.ts";

export type Columns<Spans> = Record<keyof Spans, Uint32Array>;

export function joinPlanes(data: Uint8Array, [start, stop]: Span): Uint32Array {
  const count = (stop - start) / 4;
  const bytes = new Uint8Array(4 * count);
  for (let plane = 0; plane < 4; plane++) {
    const first = start + plane * count;
    for (let at = 0; at < count; at++) bytes[4 * at + plane] = data[first + at] as number;
  }
  return new Uint32Array(bytes.buffer);
}

export function readColumns<Spans extends Record<string, Span>>(
  data: Uint8Array,
  spans: Spans,
): Columns<Spans> {
  const entries = Object.entries(spans).map(([name, span]) => {
    const numbers = joinPlanes(data, span);
    for (let at = 1; at < numbers.length; at++)
      numbers[at] = cell(numbers, at) + cell(numbers, at - 1);
    return [name, numbers];
  });
  return Object.fromEntries(entries);
}

/** An element that is known to be there. */
export function cell<Item>(items: ArrayLike<Item>, index: number): Item {
  return items[index] as Item;
}

/** How many of the first `count` rows pass a test that only a leading run of them passes. */
export function countWhile(count: number, passes: (row: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** In rows sorted by key and then by step, the key's last up to that step; or -1. */
export function latestRow(
  keys: Uint32Array,
  steps: Uint32Array,
  key: number,
  step: number,
): number {
  const isBefore = (row: number) => (cell(keys, row) - key || cell(steps, row) - step) <= 0;
  const row = countWhile(keys.length, isBefore) - 1;
  return keys[row] === key ? row : -1;
}
