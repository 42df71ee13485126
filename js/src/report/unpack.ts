import { inflated } from "../inflate.ts";
import type { PackedNumbers, Reports } from "../messages.ts";

export async function unpack(bytes: DataView<ArrayBuffer>): Promise<Reports> {
  return withNumbers(await inflated(bytes).json()) as Reports;
}

/** Puts `Numbers` in place of each `PackedNumbers`. A JSON reviver would visit every number. */
function withNumbers(part: unknown): unknown {
  if (typeof part !== "object" || part === null) return part;
  const { differences } = part as Partial<PackedNumbers>;
  let sum = 0;
  if (differences) return differences.map((difference) => (sum += difference));
  const fields = part as Record<string, unknown>;
  for (const name of Object.keys(fields)) fields[name] = withNumbers(fields[name]);
  return part;
}
