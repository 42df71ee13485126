/** Values as C++ would spell them. */

import { type Element, elementReader, exactText } from "../tensors/elements.ts";
import type { Moment, Value } from "./moment.ts";

export const UNSET = "?";
const COMPOUND = ["struct", "array", "bytes", "pointer"];
const MOST_SHOWN = 8;

/** Null unless it is one number, and is set. */
export function numberIn({ layout, bytes, isSet }: Value): Element | null {
  if (COMPOUND.includes(layout.kind) || isSet.includes(0)) return null;
  return elementReader(layout.kind, bytes)(0);
}

export function spell(value: Value, moment: Moment, thread: number): string {
  const { layout, bytes, isSet } = value;
  const part = (offset: number, index: number) => {
    const inner = moment.recording.layout(index);
    const nbytes = Math.min(inner.nbytes, isSet.length - offset);
    if (nbytes <= 0) return "…";
    const piece = new DataView(bytes.buffer, bytes.byteOffset + offset, nbytes);
    const within = { bytes: piece, isSet: isSet.subarray(offset, offset + nbytes) };
    return spell({ ...value, ...within, layout: inner }, moment, thread);
  };
  if (layout.members) {
    return `{${layout.members.map(([name, at, of]) => `${name}: ${part(at, of)}`).join(", ")}}`;
  }
  if (layout.element !== undefined) {
    const { element } = layout;
    const size = moment.recording.layout(element).nbytes;
    const count = layout.nbytes / size;
    const shown = Array.from({ length: Math.min(count, MOST_SHOWN) }, (_, at) =>
      part(at * size, element),
    );
    return `[${shown.join(", ")}${count > MOST_SHOWN ? ", …" : ""}]`;
  }
  if (layout.kind === "bytes") return `${layout.nbytes} byte${layout.nbytes === 1 ? "" : "s"}`;
  if (isSet.includes(0)) return UNSET;
  if (layout.kind === "pointer") return moment.spellPointer(bytes.getBigUint64(0, true), thread);
  const text = exactText(elementReader(layout.kind, bytes)(0), layout.kind);
  return layout.kind === "bool" ? text.toLowerCase() : text;
}

/** Such as `tile[3][4]`. */
export function spellElement(name: string, index: number, shape: number[]): string {
  let rest = index;
  const indices = shape.toReversed().map((size) => {
    const within = rest % size;
    rest = Math.floor(rest / size);
    return `[${within}]`;
  });
  return name + indices.reverse().join("");
}
