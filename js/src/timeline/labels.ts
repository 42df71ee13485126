import { nameOfWork } from "../format.ts";
import type { WorkKind } from "../messages.ts";

export interface Label {
  kind: WorkKind;
  name: string;
}

/** Small numbers for the kinds and names of work. One that nothing holds is used again. */
export class Labels {
  #labels: Label[] = [];
  #holders: number[] = [];
  #free: number[] = [];
  #ids: Partial<Record<WorkKind, Map<string, number>>> = {};

  /** Every number is less than this. */
  get size(): number {
    return this.#labels.length;
  }

  get(id: number): Label {
    return this.#labels[id] as Label;
  }

  hold(kind: WorkKind, given: string): number {
    this.#ids[kind] ??= new Map();
    const name = nameOfWork(kind, given);
    let id = this.#ids[kind].get(name);
    if (id === undefined) {
      id = this.#free.pop() ?? this.size;
      this.#labels[id] = { kind, name };
      this.#ids[kind].set(name, id);
    }
    this.#holders[id] = (this.#holders[id] ?? 0) + 1;
    return id;
  }

  release(id: number): void {
    if (--(this.#holders[id] as number)) return;
    const { kind, name } = this.get(id);
    this.#ids[kind]?.delete(name);
    this.#free.push(id);
  }
}
