/** One step of a recording: where each thread is, and what its variables hold. */

import type { Layout, RecordedArray } from "../messages.ts";
import { sizeOf } from "../report/threads.ts";
import { cell } from "./columns.ts";
import type { Content } from "./memory.ts";
import type { Access, Binding, Recording } from "./recording.ts";
import { warpOf } from "./timeline.ts";

/** A variable, or a member or an element of one. */
export interface Field {
  /** It stays the same from step to step. */
  key: string;
  name: string;
  type: string;
  variable: number;
  caller: number;
  instances: number[];
  /** For a part of a variable. */
  part?: { offset: number; layout: Layout };
}

export interface Value extends Content {
  layout: Layout;
}

const WINDOW_BITS = 42n;
const MOST_PARTS = 64;

export class Moment {
  readonly recording: Recording;
  readonly step: number;
  readonly positions;
  readonly accesses: Access[];

  constructor(recording: Recording, step: number) {
    [this.recording, this.step] = [recording, step];
    this.positions = recording.timeline.positions(step, recording.threads);
    this.accesses = recording.accessesOf(step);
  }

  /** Whether the thread took part in its warp's latest step. */
  isActive(thread: number): boolean {
    const latest = cell(this.positions.warps, warpOf(thread));
    return latest >= 0 && this.positions.threads[thread] === latest;
  }

  /** That of the thread's warp, or of this step if the warp has not started. */
  stackFor(thread: number): number[] {
    const [{ timeline }, latest] = [this.recording, cell(this.positions.warps, warpOf(thread))];
    return timeline.stack(timeline.place(latest < 0 ? this.step : latest));
  }

  fieldsAt(place: number): Field[] {
    const { recording } = this;
    const caller = recording.timeline.callerOf(place);
    return recording.statementAt(place).visible.flatMap((variable) => {
      const instances = recording.instances(variable, caller);
      const chosen = recording.binding(instances, this.#someThread, this.step)?.instance;
      const facts = recording.facts.variables[chosen ?? instances[0] ?? -1];
      if (!facts || facts.isArray) return [];
      const { name, type, layout } = facts;
      const whole = { key: String(variable), name, type, variable, caller, instances };
      return [
        instances.length > 1
          ? whole
          : { ...whole, part: { offset: 0, layout: recording.layout(layout) } },
      ];
    });
  }

  /** A struct's members or an array's first elements; none for anything else. */
  partsOf(field: Field): Field[] {
    if (!field.part) return [];
    const { offset, layout } = field.part;
    const parts = (layout.members ?? []).map(([name, at, of]) => [`.${name}`, at, of] as const);
    const { element } = layout;
    const size = element === undefined ? Infinity : this.recording.layout(element).nbytes;
    const elements = Array.from(
      { length: Math.min(layout.nbytes / size, MOST_PARTS) },
      (_, index) => [`[${index}]`, index * size, element as number] as const,
    );
    return [...parts, ...elements].map(([suffix, at, of]) => ({
      ...field,
      key: field.key + suffix,
      name: field.name.replace("*this", "this") + suffix,
      type: "",
      part: { offset: offset + at, layout: this.recording.layout(of) },
    }));
  }

  /** Null if the thread does not have that variable now. */
  valueOf(field: Field, thread: number): Value | null {
    const { recording } = this;
    const binding = this.#bindingOf(field, thread);
    if (!binding) return null;
    const whole = recording.layout(cell(recording.facts.variables, binding.instance).layout);
    const { offset, layout } = field.part ?? { offset: 0, layout: whole };
    // A cell has room for only the first few of many elements.
    const nbytes = Math.min(layout.nbytes, 1024);
    const content = recording.memory.read(
      binding.offset + offset,
      nbytes,
      this.step,
      binding.since,
    );
    return { ...content, layout };
  }

  /** Such as `a + 37`, `&sum` or `nullptr`. */
  spellPointer(address: bigint, thread: number): string {
    if (!address) return "nullptr";
    const { facts, layout } = this.recording;
    const isNear = (start: string) => BigInt(start) >> WINDOW_BITS === address >> WINDOW_BITS;
    if (isNear(facts.localWindow)) {
      const offset = thread * facts.localBytes + Number(address & 0xffffffffn);
      return this.#spellLocal(offset, thread) ?? "a local";
    }
    const distance = (array: RecordedArray) => Number(address - BigInt(array.address));
    const miss = (array: RecordedArray) => {
      const [at, nbytes] = [distance(array), sizeOf(array.shape) * layout(array.layout).nbytes];
      // Inside an array is best, and then in the one that starts nearest.
      return at >= 0 && at < nbytes ? -1 / (at + 1) : Math.max(-at, at - nbytes);
    };
    const [array] = facts.arrays
      .filter((each) => isNear(each.address))
      .sort((a, b) => miss(a) - miss(b));
    if (!array) return `0x${address.toString(16)}`;
    return spellOffset(
      array.name,
      distance(array),
      layout(array.layout).nbytes,
      !array.shape.length,
    );
  }

  get #someThread(): number {
    return this.positions.threads.indexOf(this.step);
  }

  #bindingOf(field: Field, thread: number): Binding | null {
    const { recording } = this;
    const [{ timeline }, latest] = [recording, cell(this.positions.threads, thread)];
    let place = latest < 0 ? -1 : timeline.place(latest);
    while (place >= 0 && timeline.callerOf(place) !== field.caller)
      place = timeline.callerOf(place);
    const isInScope = place >= 0 && recording.statementAt(place).visible.includes(field.variable);
    return isInScope ? recording.binding(field.instances, thread, this.step) : null;
  }

  #spellLocal(offset: number, thread: number): string | null {
    const { timeline, layout } = this.recording;
    const stack = timeline.stack(timeline.place(cell(this.positions.threads, thread)));
    for (const field of stack.flatMap((place) => this.fieldsAt(place))) {
      const within = offset - (this.#bindingOf(field, thread)?.offset ?? Infinity);
      let found = field.part?.layout;
      if (!found || within < 0 || within >= found.nbytes) continue;
      const isScalar = found.element === undefined;
      while (found.element !== undefined) found = layout(found.element);
      return spellOffset(field.name, within, found.nbytes, isScalar);
    }
    return null;
  }
}

function spellOffset(name: string, bytes: number, size: number, isScalar: boolean): string {
  const amount = bytes % size ? `${Math.abs(bytes)} bytes` : Math.abs(bytes) / size;
  return `${isScalar ? "&" : ""}${name}${bytes ? ` ${bytes < 0 ? "-" : "+"} ${amount}` : ""}`;
}
