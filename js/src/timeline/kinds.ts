import type { WorkKind } from "../messages.ts";

/** The names of CSS variables. Graphs' nodes have the same colours. */
export const KIND_COLORS: Record<string, string | undefined> & Record<WorkKind, string> = {
  kernel: "--gw-accent",
  copy: "--gw-orange",
  memset: "--gw-orange",
  replay: "--gw-green",
  range: "--gw-purple",
  mark: "--gw-purple",
  record: "--gw-muted",
  wait: "--gw-muted",
  node: "--gw-accent",
};

export const KIND_NAMES: Record<WorkKind, string> = {
  kernel: "Kernel",
  copy: "Copy",
  memset: "Memset",
  replay: "Replay",
  node: "Graph node",
  range: "NVTX range",
  mark: "NVTX mark",
  record: "Event record",
  wait: "Event wait",
};

export const KINDS = Object.keys(KIND_NAMES) as WorkKind[];

export function isNvtx(kind: WorkKind): boolean {
  return kind === "range" || kind === "mark";
}
