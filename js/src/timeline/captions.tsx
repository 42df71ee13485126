/** The text around the tracks. */

import { useMemo } from "preact/hooks";
import { Bar, Table } from "../components/parts.tsx";
import { formatCount, formatSeconds, streamName } from "../format.ts";
import type { WorkKind } from "../messages.ts";
import type { Entry, TimelineStore } from "./entries.ts";
import { KIND_COLORS, KIND_NAMES, KINDS } from "./kinds.ts";
import type { Labels } from "./labels.ts";
import type { Survey } from "./survey.ts";

const MAX_TOTALS = 50;
const WITHOUT_TOTALS: WorkKind[] = ["record", "wait", "mark"];

interface DetailsProps {
  entry: Entry | undefined;
  origin: number;
  store: TimelineStore;
  isVirtual: boolean;
}

export function Details({ entry, origin, store, isVirtual }: DetailsProps) {
  if (!entry) {
    return (
      <div class="gw-readout gw-muted">
        Point at work for its times. Drag to pan; drag on the ruler or Ctrl-scroll to zoom.
      </div>
    );
  }
  const { kind, name, stream, start, end, queued, timed } = entry;
  const record = kind === "wait" ? store.get(entry.cause) : undefined;
  const clock = !timed ? "host time" : isVirtual ? "CPU time" : "device time";
  const facts = [
    streamName(stream.handle) + (record ? `, for ${streamName(record.stream.handle)}` : ""),
    `${timed || kind === "range" || kind === "mark" ? "at" : "queued at"} ${formatSeconds(Math.max(start - origin, 0))}`,
    timed && start > queued && `${formatSeconds(start - queued)} after it was queued`,
  ];
  return (
    <div class="gw-readout" role="status">
      {kind !== "copy" && `${KIND_NAMES[kind]} `}
      {kind !== "record" && kind !== "wait" && <bdi class="gw-name">{name}</bdi>}
      {" · "}
      {end > start && <strong>{formatSeconds(end - start)} </strong>}
      {clock} <span class="gw-muted">· {facts.filter(Boolean).join(" · ")}</span>
    </div>
  );
}

function Swatch({ kind }: { kind: WorkKind }) {
  return <span class="gw-swatch" data-kind={kind} style={{ color: `var(${KIND_COLORS[kind]})` }} />;
}

export function Legend({ survey }: { survey: Survey }) {
  const kinds = KINDS.filter((_, at) => (survey.kinds >> at) & 1);
  return (
    <span class="gw-kinds gw-grow">
      {kinds.map((kind) => (
        <span key={kind}>
          <Swatch kind={kind} /> {KIND_NAMES[kind]}
        </span>
      ))}
    </span>
  );
}

interface Total {
  kind: WorkKind;
  name: string;
  count: number;
  timed: number;
  seconds: number;
}

/** The largest few, of what may be a million names. */
function totalsOf({ counts, timedCounts, seconds }: Survey, labels: Labels): Total[] {
  const order = (a: number, b: number) =>
    (seconds[b] as number) - (seconds[a] as number) ||
    (counts[b] as number) - (counts[a] as number);
  let [largest, least] = [[] as number[], -1];
  for (let id = 0; id < counts.length; id++) {
    if (!counts[id] || (least >= 0 && order(id, least) >= 0)) continue;
    if (WITHOUT_TOTALS.includes(labels.get(id).kind)) continue;
    if (largest.push(id) < 4 * MAX_TOTALS) continue;
    largest = largest.sort(order).slice(0, MAX_TOTALS);
    least = largest.at(-1) as number;
  }
  return largest
    .sort(order)
    .slice(0, MAX_TOTALS)
    .map((id) => ({
      ...labels.get(id),
      count: counts[id] as number,
      timed: timedCounts[id] as number,
      seconds: seconds[id] as number,
    }));
}

interface TotalsProps {
  survey: Survey;
  labels: Labels;
  isVirtual: boolean;
}

export function Totals({ survey, labels, isVirtual }: TotalsProps) {
  const totals = useMemo(() => totalsOf(survey, labels), [survey]);
  const longest = totals[0]?.seconds || 1;
  if (!totals.length) return null;
  return (
    <Table
      label="Work in view"
      columns={[
        ["Work in view"],
        ["Count", "gw-number"],
        ["Mean", "gw-number gw-optional"],
        [isVirtual ? "CPU time" : "Device time", "gw-number"],
        ["", "gw-optional"],
      ]}
      rows={totals.map(({ kind, name, count, timed, seconds }) => [
        <>
          <Swatch kind={kind} /> <bdi title={KIND_NAMES[kind]}>{name}</bdi>
        </>,
        formatCount(count),
        timed ? formatSeconds(seconds / timed) : "–",
        timed ? `${timed < count ? "over " : ""}${formatSeconds(seconds)}` : "not timed",
        <Bar key="share" share={seconds / longest} color={KIND_COLORS[kind]} />,
      ])}
    />
  );
}
