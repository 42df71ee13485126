import assert from "node:assert/strict";
import { test } from "node:test";
import type { Span, WriteColumns } from "../messages.ts";
import { Memory } from "./memory.ts";

const data = [1, 2, 3, 4, 5, 6, 7, 8];

function planes(numbers: number[]): Span {
  for (const shift of [0, 8, 16, 24]) data.push(...numbers.map((each) => (each >>> shift) & 255));
  return [data.length - 4 * numbers.length, data.length];
}

/** Each row has an offset, a step, a thread and a value. */
function table(nbytes: number, rows: number[][]): WriteColumns {
  const column = (at: number) =>
    planes(rows.map((row, index) => (row[at] as number) - (rows[index - 1]?.[at] ?? 0)));
  const values = planes(rows.map((row) => row[3] as number));
  return { nbytes, offsets: column(0), steps: column(1), threads: column(2), values };
}

const writes = [
  table(1, [[17, 5, 9, 0xaa]]),
  table(4, [
    [16, 3, 7, 0x11111111],
    [16, 8, 2, 0xf2222222],
    [32, 1, 0, 5],
  ]),
];
const memory = new Memory({ writes, initial: [[16, [0, 8]]] }, Uint8Array.from(data));

test("each byte is what its latest write left, whatever the widths", () => {
  const words = [2, 3, 5, 8].map((step) => memory.read(16, 4, step).bytes.getUint32(0, true));
  assert.deepEqual(words, [0x04030201, 0x11111111, 0x1111aa11, 0xf2222222]);
  assert.deepEqual(memory.read(16, 4, 6).write, { step: 5, thread: 9 });
  assert.deepEqual(memory.read(18, 1, 6).write, { step: 3, thread: 7 });
  assert.deepEqual(memory.nextWrite(18, 1, 3), { step: 8, thread: 2 });
});

test("what was written before a variable began is no value of its own", () => {
  assert.deepEqual([...memory.read(32, 4, 9, 1).isSet], [1, 1, 1, 1]);
  assert.deepEqual([...memory.read(32, 4, 9, 2).isSet], [0, 0, 0, 0]);
  assert.deepEqual([...memory.read(22, 4, 0).isSet], [1, 1, 0, 0]);
});
