import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "../format.ts";
import { spellIndex } from "../report/threads.ts";
import { cell } from "./columns.ts";
import type { ViewProps } from "./Debugger.tsx";
import { Heatmap } from "./Heatmap.tsx";
import type { Field } from "./moment.ts";
import { spell } from "./text.ts";
import { LANES } from "./timeline.ts";

/** As in debugger.css. Only the rows in view are drawn. */
const ROW_PIXELS = 19;
const ROWS = 17;

/** The threads by the variables of one call. */
export function Variables(view: ViewProps) {
  const { moment, thread, go } = view;
  const { recording, step } = moment;
  const [opened, setOpened] = useState<string[]>([]);
  const [drawn, setDrawn] = useState<string | null>(null);
  const [chosenCall, chooseCall] = useState({ step, depth: Infinity });
  const [scrolledRows, setScrolledRows] = useState(0);
  const frame = useRef<HTMLDivElement>(null);

  const stack = moment.stackFor(thread);
  const depth = Math.min(chosenCall.step === step ? chosenCall.depth : Infinity, stack.length - 1);
  const expand = (field: Field): Field[] =>
    opened.includes(field.key) ? [field, ...moment.partsOf(field).flatMap(expand)] : [field];
  const fields = moment.fieldsAt(cell(stack, depth)).flatMap(expand);
  const heat = fields.find(({ key }) => key === drawn);

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const top = thread * ROW_PIXELS;
    element.scrollTop = clamp(element.scrollTop, top - (ROWS - 3) * ROW_PIXELS, top);
    setScrolledRows(Math.floor(element.scrollTop / ROW_PIXELS));
  }, [thread]);

  const length = Math.min(ROWS, recording.threads - scrolledRows);
  const shown = Array.from({ length }, (_, at) => scrolledRows + at);
  const bad = recording.facts.badAccesses.find((each) => each.step === step)?.threads;
  const onHeading = (field: Field) => {
    const { key } = field;
    if (!moment.partsOf(field).length) setDrawn(drawn === key ? null : key);
    else setOpened(opened.includes(key) ? opened.filter((each) => each !== key) : [...opened, key]);
  };
  return (
    <section class="gw-variables" aria-label="Variables">
      {stack.length > 1 && (
        <div class="gw-calls">
          {stack.map((place, at) => (
            <button
              key={at}
              type="button"
              aria-pressed={at === depth}
              onClick={() => chooseCall({ step, depth: at })}
            >
              {recording.statementAt(place).function}
            </button>
          ))}
        </div>
      )}
      <div
        class="gw-threads"
        ref={frame}
        onScroll={(event) =>
          setScrolledRows(Math.floor(event.currentTarget.scrollTop / ROW_PIXELS))
        }
      >
        <table aria-rowcount={recording.threads + 1}>
          <thead>
            <tr>
              <th>thread</th>
              {fields.map((field) => {
                const hasParts = moment.partsOf(field).length > 0;
                const isOpen = opened.includes(field.key);
                return (
                  <th key={field.key} data-variable={field.name}>
                    <button
                      type="button"
                      title={hasParts ? "Show or hide its parts" : "Draw it over the block"}
                      aria-pressed={isOpen || field === heat}
                      onClick={() => onHeading(field)}
                    >
                      <span class="gw-mono">
                        {field.name}
                        {hasParts && (isOpen ? " ▾" : " ▸")}
                      </span>
                      <small>{field.type || "\u00a0"}</small>
                    </button>
                  </th>
                );
              })}
              <th class="gw-rest" />
            </tr>
          </thead>
          <tbody>
            <tr style={{ height: `${scrolledRows * ROW_PIXELS}px` }} />
            {shown.map((each, at) => (
              <tr
                key={at}
                data-thread={each}
                data-active={moment.isActive(each)}
                data-bad={bad?.includes(each)}
                data-starts-warp={each % LANES === 0}
                aria-selected={each === thread}
                onClick={() => go(step, each)}
              >
                <th>{spellIndex(each, recording.facts.block)}</th>
                {fields.map((field) => {
                  const value = moment.valueOf(field, each);
                  const text = value ? spell(value, moment, each) : "";
                  const isChanged = value?.write?.step === step;
                  return (
                    <td
                      key={field.key}
                      data-variable={field.name}
                      data-changed={isChanged}
                      title={text}
                    >
                      {text}
                    </td>
                  );
                })}
                <td />
              </tr>
            ))}
            <tr
              style={{ height: `${(recording.threads - scrolledRows - length) * ROW_PIXELS}px` }}
            />
          </tbody>
        </table>
      </div>
      {heat && <Heatmap {...view} field={heat} />}
    </section>
  );
}
