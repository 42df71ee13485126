/** Memory at any step. gpuwidget/debugger/memory.py describes its offsets and its tables. */

import type { RecordedBlock } from "../messages.ts";
import { cell, countWhile, joinPlanes, latestRow, readColumns } from "./columns.ts";

export const OTHER_BLOCK = 0xffff;

export interface Write {
  step: number;
  thread: number;
}

export interface Content {
  bytes: DataView;
  /** For each byte, 1 if it has a value. */
  isSet: Uint8Array;
  /** The last write to any of it. */
  write: Write | null;
}

export class Memory {
  #tables;
  #initial: { offset: number; bytes: Uint8Array }[];

  constructor({ writes, initial }: Pick<RecordedBlock, "writes" | "initial">, data: Uint8Array) {
    this.#tables = writes.map(({ nbytes, values, ...columns }) => ({
      nbytes,
      values: joinPlanes(data, values),
      ...readColumns(data, columns),
    }));
    this.#initial = initial.map(([offset, span]) => ({ offset, bytes: data.subarray(...span) }));
  }

  /** As `step` left it. Writes before `since` were to another variable in the same place. */
  read(offset: number, nbytes: number, step: number, since = 0): Content {
    const [bytes, isSet] = [new Uint8Array(nbytes), new Uint8Array(nbytes)];
    const parts = this.#initial;
    const first = countWhile(parts.length, (at) => cell(parts, at).offset <= offset) - 1;
    for (let at = Math.max(first, 0); (parts[at]?.offset ?? Infinity) < offset + nbytes; at++) {
      const shift = offset - cell(parts, at).offset;
      const piece = cell(parts, at).bytes.subarray(Math.max(shift, 0), shift + nbytes);
      bytes.set(piece, Math.max(-shift, 0));
      isSet.fill(1, Math.max(-shift, 0), Math.max(-shift, 0) + piece.length);
    }
    let write: Write | null = null;
    const latest = new Array<number>(nbytes).fill(since);
    for (const { nbytes: size, offsets, steps, threads, values } of this.#tables) {
      for (let start = offset - (offset % size); start < offset + nbytes; start += size) {
        const row = latestRow(offsets, steps, start, step);
        const when = steps[row] ?? -1;
        for (let byte = 0; byte < size; byte++) {
          const at = start + byte - offset;
          if (when < (latest[at] ?? Infinity)) continue;
          [bytes[at], isSet[at], latest[at]] = [cell(values, row) >>> (8 * byte), 1, when];
          if (!write || when > write.step) write = { step: when, thread: cell(threads, row) };
        }
      }
    }
    return { bytes: new DataView(bytes.buffer), isSet, write };
  }

  /** The first write after a step. */
  nextWrite(offset: number, nbytes: number, step: number): Write | null {
    let found: Write | null = null;
    for (const { nbytes: size, offsets, steps, threads } of this.#tables) {
      const start = offset - (offset % size);
      let row = countWhile(offsets.length, (at) => cell(offsets, at) < start);
      for (; (offsets[row] ?? Infinity) < offset + nbytes; row++) {
        const when = cell(steps, row);
        if (when > step && when < (found?.step ?? Infinity)) {
          found = { step: when, thread: cell(threads, row) };
        }
      }
    }
    return found;
  }
}
