/** A recording, unpacked, with the look-ups that the views share. */

import { inflateWithBytes } from "../inflate.ts";
import type { Layout, RecordedBlock, RecordedStatement } from "../messages.ts";
import { sizeOf } from "../report/threads.ts";
import { cell, countWhile, latestRow, readColumns } from "./columns.ts";
import { Memory } from "./memory.ts";
import { Timeline } from "./timeline.ts";

const MOST_THREADS = 1024;

export interface Access {
  thread: number;
  offset: number;
  nbytes: number;
  isWrite: boolean;
}

export interface Binding {
  /** An index into the recording's variables. */
  instance: number;
  step: number;
  offset: number;
  since: number;
}

export class Recording {
  readonly facts: RecordedBlock;
  readonly threads: number;
  readonly timeline: Timeline;
  readonly memory: Memory;
  #bindings;
  #accesses;
  #instances = new Map<string, number[]>();

  constructor(facts: RecordedBlock, data: Uint8Array) {
    this.facts = facts;
    this.threads = sizeOf(facts.block);
    this.timeline = new Timeline(readColumns(data, facts.steps), facts.places);
    this.memory = new Memory(facts, data);
    this.#bindings = readColumns(data, facts.bindings);
    this.#accesses = readColumns(data, facts.accesses);
    facts.variables.forEach(({ variable, caller }, instance) => {
      this.#instances.set(`${variable} ${caller}`, [...this.instances(variable, caller), instance]);
    });
  }

  static async unpack(packed: ArrayBufferView<ArrayBuffer>): Promise<Recording> {
    return new Recording(...(await inflateWithBytes<RecordedBlock>(packed)));
  }

  layout = (index: number): Layout => cell(this.facts.layouts, index);

  statementAt(place: number): RecordedStatement {
    return cell(this.facts.statements, this.timeline.statementOf(place));
  }

  /** More than one where a statement calls several instances of a template. */
  instances(variable: number, caller: number): number[] {
    return this.#instances.get(`${variable} ${caller}`) ?? [];
  }

  /** The latest, among the instances. */
  binding(instances: number[], thread: number, step: number): Binding | null {
    const { owners, steps, offsets, since } = this.#bindings;
    let found: Binding | null = null;
    for (const instance of instances) {
      const row = latestRow(owners, steps, instance * MOST_THREADS + thread, step);
      if (row < 0 || (found && cell(steps, row) < found.step)) continue;
      found = {
        instance,
        step: cell(steps, row),
        offset: cell(offsets, row),
        since: cell(since, row),
      };
    }
    return found;
  }

  /** For each step that goes to these bytes, the step and its first offset among them. */
  visitsTo(start: number, stop: number): { steps: number[]; offsets: number[] } {
    const { steps, offsets } = this.#accesses;
    const found = { steps: [] as number[], offsets: [] as number[] };
    offsets.forEach((offset, row) => {
      if (offset < start || offset >= stop || found.steps.at(-1) === steps[row]) return;
      found.steps.push(cell(steps, row));
      found.offsets.push(offset);
    });
    return found;
  }

  /** Those to shared and global memory. */
  accessesOf(step: number): Access[] {
    const { steps, threads, offsets, sizes, isWrite } = this.#accesses;
    const found = [];
    const first = countWhile(steps.length, (row) => cell(steps, row) < step);
    for (let row = first; steps[row] === step; row++) {
      found.push({
        thread: cell(threads, row),
        offset: cell(offsets, row),
        nbytes: cell(sizes, row),
        isWrite: Boolean(isWrite[row]),
      });
    }
    return found;
  }
}
