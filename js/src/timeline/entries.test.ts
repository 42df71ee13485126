import assert from "node:assert/strict";
import { mock, test } from "node:test";
import type { Connection } from "../connection.ts";
import { TimelineStore } from "./entries.ts";
import { Labels } from "./labels.ts";
import { buildScene } from "./scene.ts";

const BLANK = { kind: 0, name: 0, stream: 0, depth: 0, cause: -1, hostDuration: 0 };
const UNTIMED = { deviceStart: NaN, deviceDuration: NaN };

mock.timers.enable();

function makeStore(capacity = 100) {
  let merge: (update: object, attachment: DataView) => void;
  const subscribe = (_feed: string, listener: typeof merge) => {
    merge = listener;
  };
  const store = new TimelineStore({ subscribe } as unknown as Connection);
  function receive(given: Record<string, number>, oldest = 0) {
    const row = { ...BLANK, ...UNTIMED, ...given };
    const columns = Object.fromEntries(Object.keys(row).map((key, n) => [key, [8 * n, 8 * n + 8]]));
    const lists = { kinds: ["kernel", "range"], names: ["k"], streams: [[0, "0x0"]] };
    const bytes = new DataView(Float64Array.from(Object.values(row)).buffer);
    merge({ columns, ...lists, oldest, capacity, epoch: 0 }, bytes);
    mock.timers.tick(1000);
    return store.bursts.value.map(({ start, end }) => [start, end]);
  }
  return { store, receive };
}

test("a pause starts a new burst, unless a range spans it", () => {
  const { receive } = makeStore();
  receive({ number: 0, hostStart: 1 });
  receive({ number: 1, hostStart: 1.125 });
  assert.deepEqual(receive({ number: 2, hostStart: 5 }), [
    [1, 1.125],
    [5, 5],
  ]);
  assert.deepEqual(receive({ number: 3, kind: 1, hostStart: 0.5, hostDuration: 5 }), [[0.5, 5.5]]);
});

test("device times replace the host's", () => {
  const { receive } = makeStore();
  receive({ number: 0, hostStart: 1 });
  assert.deepEqual(receive({ number: 0, hostStart: 1, deviceStart: 2, deviceDuration: 1 }), [
    [2, 3],
  ]);
});

test("a late entry does not overwrite the newer one in its place", () => {
  const { store, receive } = makeStore(4);
  receive({ number: 5, hostStart: 5 }, 2);
  receive({ number: 1, hostStart: 1 }, 2);
  assert.deepEqual(
    buildScene(store, [0, 9]).entries.map(({ number }) => number),
    [5],
  );
});

test("a crowd is counted whole across the ring's end, and few of it are drawn", () => {
  const { store, receive } = makeStore(50);
  for (let number = 0; number < 80; number++) {
    const times = { hostStart: 0, deviceStart: 1 + number * 2 ** -20, deviceDuration: 2 ** -21 };
    receive({ number, ...times }, Math.max(number - 49, 0));
  }
  const { entries, survey } = buildScene(store, [1, 2]);
  assert.deepEqual([entries.map(({ number }) => number), survey.last], [[30], 79]);
  assert.deepEqual([[...survey.counts], [...survey.seconds]], [[50], [50 * 2 ** -21]]);
});

test("the number of a name that has left the ring is used again", () => {
  const labels = new Labels();
  const [first, kept] = [labels.hold("kernel", "a"), labels.hold("range", "a")];
  labels.release(first);
  assert.equal(labels.hold("kernel", "b"), first);
  assert.deepEqual([labels.size, labels.get(kept)], [2, { kind: "range", name: "a" }]);
});
