import { computed, signal } from "@preact/signals";
import { type Connection, copyBytes } from "../connection.ts";
import type { Span, TimelineColumns, TimelineUpdate, WorkKind } from "../messages.ts";
import { KINDS } from "./kinds.ts";
import { Labels } from "./labels.ts";

/** Work that is this far apart belongs to different bursts. */
const PAUSE_SECONDS = 0.25;

const ENTRIES_PER_MS_OF_PAUSE = 2000;

export interface Stream {
  device: number;
  handle: string;
}

export interface Entry {
  number: number;
  kind: WorkKind;
  name: string;
  stream: Stream;
  depth: number;
  /** For a wait, the number of the event's record. */
  cause: number;
  /** When the host queued it. */
  queued: number;
  /** Whether `start` and `end` are the device's. If not, only an NVTX range has a length. */
  timed: boolean;
  start: number;
  end: number;
}

/** A notebook is mostly idle, so the timeline shows one stretch of activity at a time. */
export interface Burst {
  start: number;
  end: number;
  /** The numbers of its first and last entries. */
  first: number;
  last: number;
}

export type Ring = ReturnType<typeof makeRing>;

/** Adjacent slots of the ring, each for the entry whose number is `base` more than its own. */
export interface Run {
  from: number;
  to: number;
  base: number;
}

export class TimelineStore {
  readonly version = signal(0);
  /** The times that the user chose to see. With null, the newest burst as it grows. */
  readonly window = signal<Span | null>(null);
  readonly bursts = computed(() => (this.version.value ? this.#findBursts() : []));
  oldest = 0;
  epoch = 0;
  /** A million objects would stall the page, so an `Entry` is made only on demand. */
  ring = makeRing(0);
  readonly streams: Stream[] = [];
  readonly labels = new Labels();

  #next = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #streamIds = new Map<string, number>();

  constructor(connection: Connection) {
    connection.subscribe("timeline", (update, attachment) => this.#merge(update, attachment));
  }

  get(number: number): Entry | undefined {
    const { ring } = this;
    const slot = number % ring.capacity;
    if (number < this.oldest || ring.successor[slot] !== number + 1) return undefined;
    return {
      number,
      ...this.labels.get(ring.label[slot] as number),
      stream: this.streams[ring.stream[slot] as number] as Stream,
      depth: ring.depth[slot] as number,
      cause: ring.cause[slot] as number,
      queued: ring.queued[slot] as number,
      timed: ring.timed[slot] === 1,
      start: ring.start[slot] as number,
      end: ring.end[slot] as number,
    };
  }

  /** The entries of each burst that reaches into the window, in order of their numbers. */
  around([start, end]: Span): Run[] {
    const near = this.bursts.value.filter((burst) => burst.end >= start && burst.start <= end);
    return near.flatMap(({ first, last }) => this.#runs(Math.max(first, this.oldest), last + 1));
  }

  #runs(from: number, to: number): Run[] {
    const [runs, { capacity }] = [[] as Run[], this.ring];
    for (let number = from; number < to; ) {
      const slot = number % capacity;
      const count = Math.min(to - number, capacity - slot);
      runs.push({ from: slot, to: slot + count, base: number - slot });
      number += count;
    }
    return runs;
  }

  #merge(update: TimelineUpdate, attachment: DataView): void {
    const column = (name: keyof TimelineColumns) => {
      const values = new Float64Array(copyBytes(attachment, update.columns[name]));
      return (row: number) => values[row] as number;
    };
    const [number, kind, name, stream] = [
      column("number"),
      column("kind"),
      column("name"),
      column("stream"),
    ];
    const [depth, cause] = [column("depth"), column("cause")];
    const [hostStart, hostDuration] = [column("hostStart"), column("hostDuration")];
    const [deviceStart, deviceDuration] = [column("deviceStart"), column("deviceDuration")];
    const streams = update.streams.map(([device, handle]) => {
      const key = `${device} ${handle}`;
      if (!this.#streamIds.has(key)) {
        this.#streamIds.set(key, this.streams.push({ device, handle }) - 1);
      }
      return this.#streamIds.get(key) as number;
    });
    if (!this.ring.capacity) this.ring = makeRing(update.capacity);

    const { ring, labels } = this;
    const [from, to] = update.columns.number;
    for (let row = 0; row < (to - from) / Float64Array.BYTES_PER_ELEMENT; row++) {
      const work = update.kinds[kind(row)] as WorkKind;
      const timed = !Number.isNaN(deviceStart(row));
      const start = timed ? deviceStart(row) : hostStart(row);
      const duration = timed ? deviceDuration(row) : work === "range" ? hostDuration(row) : 0;
      this.#next = Math.max(this.#next, number(row) + 1);
      if (number(row) < this.#next - ring.capacity) continue;
      const slot = number(row) % ring.capacity;
      const label = labels.hold(work, update.names[name(row)] as string);
      if (ring.successor[slot]) labels.release(ring.label[slot] as number);
      ring.successor[slot] = number(row) + 1;
      ring.label[slot] = label;
      ring.kind[slot] = KINDS.indexOf(work);
      ring.stream[slot] = streams[stream(row)] as number;
      ring.depth[slot] = depth(row);
      ring.cause[slot] = cause(row);
      ring.queued[slot] = hostStart(row);
      ring.timed[slot] = Number(timed);
      ring.start[slot] = start;
      ring.end[slot] = work === "record" ? start : start + duration;
    }
    this.oldest = update.oldest;
    this.epoch = update.epoch;
    this.#announce();
  }

  /** Drawing visits every entry, so the more there are, the less often it is asked for. */
  #announce(): void {
    if (this.#timer !== undefined) return;
    const pause = (this.#next - this.oldest) / ENTRIES_PER_MS_OF_PAUSE;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.version.value++;
    }, pause);
  }

  #findBursts(): Burst[] {
    const bursts: Burst[] = [];
    for (const run of this.#runs(this.oldest, this.#next)) addBursts(bursts, this.ring, run);
    return bursts;
  }
}

function addBursts(bursts: Burst[], ring: Ring, { from, to, base }: Run): void {
  const { successor, start: starts, end: ends } = ring;
  let current = bursts.at(-1);
  for (let slot = from; slot < to; slot++) {
    const number = base + slot;
    if (successor[slot] !== number + 1) continue;
    const start = starts[slot] as number;
    const end = ends[slot] as number;
    if (current && current.start <= start && start < current.end + PAUSE_SECONDS) {
      if (end > current.end) current.end = end;
      current.last = number;
      continue;
    }
    current = { start, end, first: number, last: number };
    // A range is logged when it ends, so it can join bursts that seemed to be apart.
    while (current.start < (bursts.at(-1)?.end ?? -Infinity) + PAUSE_SECONDS) {
      const last = bursts.pop() as Burst;
      current.start = Math.min(current.start, last.start);
      current.end = Math.max(current.end, last.end);
      current.first = last.first;
    }
    bursts.push(current);
  }
}

function makeRing(capacity: number) {
  return {
    capacity,
    /** One more than the entry's number, so that 0 is for none. */
    successor: new Float64Array(capacity),
    /** A place in `KINDS`. */
    kind: new Uint8Array(capacity),
    label: new Uint32Array(capacity),
    stream: new Uint32Array(capacity),
    depth: new Uint16Array(capacity),
    cause: new Float64Array(capacity),
    queued: new Float64Array(capacity),
    timed: new Uint8Array(capacity),
    start: new Float64Array(capacity),
    end: new Float64Array(capacity),
  };
}
