import { withCode } from "../components/code.tsx";
import { plural } from "../format.ts";
import { sizeOf, spellIndex } from "../report/threads.ts";
import type { ViewProps } from "./Debugger.tsx";
import type { Moment } from "./moment.ts";
import { spellElement } from "./text.ts";
import { LANES, warpOf } from "./timeline.ts";

const MOST_ACCESSES = 6;

/** What the step did, in words. */
export function Story({ moment, thread, said }: ViewProps & { said: string }) {
  const { step, recording } = moment;
  const { timeline, facts } = recording;
  const [warp, mask] = [timeline.warp(step), timeline.mask(step)];
  const { lines } = recording.statementAt(timeline.place(step));
  const line = facts.lines.find((each) => each.number === lines[0])?.line;
  const lanes = Array.from(
    { length: Math.min(LANES, recording.threads - warp * LANES) },
    (_, lane) => Boolean(mask & (1 << lane)),
  );
  const bad = facts.badAccesses.find((each) => each.step === step);
  const deed = timeline.isBarrier(step)
    ? "reached the barrier on"
    : timeline.isEnd(step)
      ? "ran"
      : "is on";
  const more =
    bad && bad.threads.length > 1 && ` So did ${plural(bad.threads.length - 1, "more thread")}.`;
  return (
    <div class="gw-story" role="status">
      <span class="gw-mask" aria-hidden="true">
        {lanes.map((isActive, lane) => (
          <span key={lane} data-active={isActive} />
        ))}
      </span>
      <span>
        Warp {warp} {deed} line {line} with {plural(lanes.filter(Boolean).length, "lane")}.{" "}
        {said ? (
          <strong>{withCode(said)}</strong>
        ) : bad ? (
          <strong class="gw-wrong">
            {withCode(bad.text.replace("thread", "Thread"))}
            {more}
          </strong>
        ) : (
          withCode(deedsOf(moment, thread))
        )}
      </span>
    </div>
  );
}

function deedsOf({ recording, accesses, step }: Moment, thread: number): string {
  const { facts, timeline, layout } = recording;
  const who = `Thread ${spellIndex(thread, facts.block)}`;
  const warp = warpOf(thread);
  if (warp !== timeline.warp(step)) return `${who} is in warp ${warp}.`;
  if (!timeline.has(step, thread)) return `${who} took no part.`;
  const deeds = [false, true].flatMap((isWrite) => {
    const own = accesses.filter((each) => each.thread === thread && each.isWrite === isWrite);
    const names = own.flatMap(({ offset }) => {
      const places = facts.arrays.map((array) => {
        const index = Math.floor((offset - array.offset) / layout(array.layout).nbytes);
        return { array, index };
      });
      const inside = places.filter(({ array, index }) => index >= 0 && index < sizeOf(array.shape));
      const [best] = inside.sort((a, b) => b.array.offset - a.array.offset);
      return best ? [`\`${spellElement(best.array.name, best.index, best.array.shape)}\``] : [];
    });
    const distinct = [...new Set(names)];
    const shown =
      distinct.slice(0, MOST_ACCESSES).join(", ") + (distinct[MOST_ACCESSES] ? ", …" : "");
    return shown ? [`${isWrite ? "wrote" : "read"} ${shown}`] : [];
  });
  return deeds.length ? `${who} ${deeds.join(" and ")}.` : "";
}
