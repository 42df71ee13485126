import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { highlight } from "../components/code.tsx";
import { useReveal } from "../hooks.ts";
import type { RecordedLine } from "../messages.ts";
import type { ViewProps } from "./Debugger.tsx";
import { LANES, warpOf } from "./timeline.ts";

/** The source, with the line that each warp last ran. */
export function Source({ moment, thread, go, say }: ViewProps) {
  const { recording, step } = moment;
  const { facts, timeline } = recording;
  const linesOf = (at: number) => recording.statementAt(timeline.place(at)).lines;
  const [first, stop] = linesOf(step);
  const list = useReveal(first);
  const code = useMemo(() => facts.lines.map(({ text }) => highlight(text)), [facts]);
  const warpsOn = new Map<number, number[]>();
  moment.positions.warps.forEach((latest, warp) => {
    const line = latest < 0 ? 0 : linesOf(latest)[0];
    warpsOn.set(line, [...(warpsOn.get(line) ?? []), warp]);
  });
  const runTo = ({ number, line }: RecordedLine, isBackwards: boolean) => {
    const isOnLine = (at: number) =>
      timeline.isEnd(at) && linesOf(at)[0] <= number && number < linesOf(at)[1];
    const isOwn = (at: number) => timeline.warp(at) === warpOf(thread) && isOnLine(at);
    const [ahead, behind] = isBackwards ? ([-1, 1] as const) : ([1, -1] as const);
    const found =
      timeline.find(step, ahead, isOwn) ??
      timeline.find(step, ahead, isOnLine) ??
      timeline.find(step, behind, isOwn) ??
      timeline.find(step, behind, isOnLine);
    if (found !== null) go(found);
    else if (!isOnLine(step)) say(`No thread of this block runs line ${line}.`);
  };
  const hasFiles = facts.lines.some(({ file }) => file !== facts.lines[0]?.file);
  return (
    <section class="gw-listing" aria-label="Source" ref={list}>
      {facts.lines.map((row, index) => {
        const before = facts.lines[index - 1];
        return (
          <Fragment key={row.number}>
            {hasFiles && before?.file !== row.file && <small class="gw-file">{row.file}</small>}
            <div
              data-line={row.line}
              data-after-gap={before && before.number !== row.number - 1}
              data-ran={first <= row.number && row.number < stop}
              aria-current={row.number === first}
            >
              <span class="gw-warps">
                {runsOf(warpsOn.get(row.number) ?? []).map(([low, high]) => (
                  <button
                    key={low}
                    type="button"
                    title={low === high ? `Warp ${low}` : `Warps ${low} to ${high}`}
                    aria-pressed={low <= warpOf(thread) && warpOf(thread) <= high}
                    onClick={() => go(step, low * LANES)}
                  >
                    {low === high ? `w${low}` : `w${low}–${high}`}
                  </button>
                ))}
              </span>
              <button
                type="button"
                class="gw-line-number"
                aria-label={`Run to line ${row.line}`}
                title="Run to this line. With Shift, backwards."
                onClick={(event) => runTo(row, event.shiftKey)}
              >
                {row.line}
              </button>
              <span class="gw-mono">{code[index]}</span>
            </div>
          </Fragment>
        );
      })}
    </section>
  );
}

function runsOf(numbers: number[]): [low: number, high: number][] {
  const runs: [number, number][] = [];
  for (const number of numbers) {
    const last = runs.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else runs.push([number, number]);
  }
  return runs;
}
