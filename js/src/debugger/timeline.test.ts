import assert from "node:assert/strict";
import { test } from "node:test";
import { Timeline } from "./timeline.ts";

const [CALL, INSIDE, BARRIER, AFTER] = [0, 1, 2, 3];
const PLACES: [number, number][] = [
  [-1, 0],
  [CALL, 1],
  [-1, 2],
  [-1, 3],
];
/** The place, the warp, the mask, and whether it resumes. */
const STEPS = [
  [CALL, 0, 0xffffffff, 0],
  [INSIDE, 0, 0x80000000, 0],
  [CALL, 0, 0x80000000, 1],
  [BARRIER, 0, 0xffffffff, 0],
  [CALL, 1, 3, 0],
  [BARRIER, 1, 3, 0],
  [AFTER, 0, 1, 0],
  [AFTER, 1, 2, 0],
];
const column = (at: number) => Uint32Array.from(STEPS, (step) => step[at] as number);
const timeline = new Timeline(
  {
    places: column(0),
    warps: column(1),
    masks: column(2),
    resumes: column(3),
    isBarrier: column(0).map((place) => Number(place === BARRIER)),
  },
  PLACES,
);

test("stepping follows one warp, and goes on to the next after its last step", () => {
  assert.deepEqual([timeline.into(3, 0, 1), timeline.into(6, 0, -1)], [6, 3]);
  assert.deepEqual([timeline.into(6, 0, 1), timeline.into(7, 1, 1)], [7, null]);
});

test("stepping over ends a statement with its calls", () => {
  assert.deepEqual([timeline.over(0, 0, 1), timeline.over(3, 0, -1)], [2, 2]);
  assert.deepEqual([timeline.over(1, 0, 1, true), timeline.over(2, 0, 1, true)], [2, null]);
});

test("a barrier is where its last warp arrives", () => {
  assert.deepEqual([timeline.barrier(0, 1), timeline.barrier(5, 1)], [5, null]);
  assert.equal(timeline.barrier(7, -1), 5);
});

test("a thread stays at the last step that it took part in", () => {
  const { warps, threads } = timeline.positions(2, 34);
  assert.deepEqual([...warps], [2, -1]);
  assert.deepEqual([threads[0], threads[31], threads[32]], [0, 2, -1]);
});
