/** The values of a shared array, as text that fits its cells. */

import { fromBase64 } from "../inflate.ts";
import type { SharedValues } from "../messages.ts";
import {
  type Element,
  elementReader,
  exactText,
  fittedText,
  floatCharacters,
} from "../tensors/elements.ts";

const FLOAT_ROOMS = [4, 6, 9, 12, 18];
const SAMPLE = 256;

export function readerOf({ dtype, base64 }: SharedValues): (index: number) => Element {
  return elementReader(dtype, new DataView(fromBase64(base64).buffer));
}

/** What a cell needs: every digit of an integer, and enough of a float to tell most apart. */
export function charactersWanted(values: SharedValues, count: number): number {
  const { dtype, finite } = values;
  if (!floatCharacters(dtype)) {
    return Math.max(2, finite?.minimum.length ?? 0, finite?.maximum.length ?? 0);
  }
  const [read, power] = [readerOf(values), commonPower(values)];
  const sample = new Set(Array.from({ length: Math.min(count, SAMPLE) }, (_, at) => read(at)));
  const isEnough = (room: number) => {
    const texts = new Set([...sample].map((element) => cellText(element, dtype, power, room)));
    return !texts.has("") && 2 * texts.size > sample.size;
  };
  return FLOAT_ROOMS.find(isEnough) ?? Math.max(...FLOAT_ROOMS);
}

/** The power of ten that tiny or huge floats share, which would use up a cell. Otherwise 0. */
export function commonPower({ dtype, finite }: SharedValues): number {
  const reach = Math.max(...(finite?.colorRange ?? [0]).map(Math.abs));
  if (!floatCharacters(dtype) || !reach || (reach >= 0.1 && reach < 1e4)) return 0;
  return Math.floor(Math.log10(reach));
}

/** Empty if nothing true fits. */
export function cellText(element: Element, dtype: string, power: number, room: number): string {
  if (dtype === "bool") return String(element);
  const scaled = power ? shifted(element, dtype, -power) : element;
  const type = power ? "float64" : dtype;
  const fitted = (characters: number) =>
    fittedText(scaled, type, characters)?.replace(/^(-?)0\./, "$1.");
  const texts = [fitted(room + 1), fitted(room), Math.abs(Number(scaled)) < 0.1 ? "≈0" : ""];
  return texts.find((text) => text && text.length <= room) ?? "";
}

/** In decimal, since a product would round, and a power of ten may not fit a double. */
function shifted(element: Element, dtype: string, power: number): number {
  if (!Number.isFinite(element)) return Number(element);
  const [digits, exponent = 0] = exactText(element, dtype).split("e");
  return Number(`${digits}e${Number(exponent) + power}`);
}
