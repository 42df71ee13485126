import type { ComponentChild, VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { clamp } from "../format.ts";
import { useWidth } from "../hooks.ts";
import type { RecordedArray } from "../messages.ts";
import { sizeOf } from "../report/threads.ts";
import { cellText } from "../report/values.ts";
import { cell, countWhile } from "./columns.ts";
import type { ViewProps } from "./Debugger.tsx";
import { OTHER_BLOCK } from "./memory.ts";
import { numberIn, spell, spellElement, UNSET } from "./text.ts";

interface Props extends ViewProps {
  array: RecordedArray;
  startsOpen: boolean;
}

const FLAT_ROW = 16;
const CHARACTERS = [4, 7, 12, 24];
const [CHARACTER_PIXELS, LABEL_PIXELS] = [6, 40];

export function ArrayCard({ startsOpen, ...props }: Props) {
  const [isOpen, setOpen] = useState(startsOpen);
  const { name, space, shape, layout } = props.array;
  const { kind } = props.moment.recording.layout(layout);
  return (
    <section class="gw-array" aria-label={name} data-open={isOpen}>
      <button type="button" class="gw-link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <strong class="gw-mono">{name}</strong>
        <span class="gw-muted">
          {space} {kind} {shape.map((size) => `[${size}]`)}
        </span>
      </button>
      {isOpen && <Elements {...props} />}
    </section>
  );
}

/** A window on the array, which moves to what each step touches. */
function Elements({ array, moment, thread, go, say }: Omit<Props, "startsOpen">) {
  const { recording, step } = moment;
  const { memory, facts } = recording;
  const layout = recording.layout(array.layout);
  const count = sizeOf(array.shape);
  const isFlat = array.shape.length < 2;
  const [chosenPerRow, setPerRow] = useState(isFlat ? 0 : (array.shape.at(-1) as number));
  const isCompound = Boolean(layout.members) || layout.kind === "pointer";
  const [zoom, setZoom] = useState(isCompound ? 3 : (chosenPerRow || count) > 8 ? 0 : 1);
  const frame = useRef<HTMLDivElement>(null);
  const characters = CHARACTERS[zoom] as number;
  const cellPixels = Math.ceil(characters * CHARACTER_PIXELS + 3);
  const fitting = Math.max(Math.floor((useWidth(frame) - LABEL_PIXELS) / cellPixels), 1);
  const tidy = 2 ** Math.floor(Math.log2(fitting));
  const perRow = chosenPerRow || Math.min(FLAT_ROW, tidy);
  const columns = Math.min(fitting < perRow ? tidy : perRow, count);
  const allRows = Math.ceil(count / perRow);
  const rows = Math.min(allRows, array.space === "shared" ? 16 : 8);

  const indexOf = (offset: number) => Math.floor((offset - array.offset) / layout.nbytes);
  const isInside = (index: number) => index >= 0 && index < count;
  const touches = new Map<number, string>();
  const opened = step === facts.opening.step ? indexOf(facts.opening.offset) : -1;
  const own = new Set(isInside(opened) ? [opened] : []);
  for (const { offset, nbytes, isWrite, thread: who } of moment.accesses) {
    for (let index = indexOf(offset); index <= indexOf(offset + nbytes - 1); index++) {
      if (!isInside(index)) continue;
      if (isWrite || !touches.has(index)) touches.set(index, isWrite ? "write" : "read");
      if (who === thread) own.add(index);
    }
  }
  // Otherwise it shows where the block was last, or where it will go first.
  const visits = useMemo(
    () => recording.visitsTo(array.offset, array.offset + count * layout.nbytes),
    [recording, array, count, layout],
  );
  const past = countWhile(visits.steps.length, (at) => cell(visits.steps, at) <= step);
  const wanted = [...own][0] ?? indexOf(visits.offsets[Math.max(past - 1, 0)] ?? -1);

  // It is moved while drawing, so that a step is drawn once.
  const view = useRef({ row: 0, column: 0, followed: "" }).current;
  const [, redraw] = useState(0);
  const reveal = (index: number) => {
    const [row, column] = [Math.floor(index / perRow), index % perRow];
    if (row < view.row || row >= view.row + rows) view.row = row - (row % rows);
    if (column < view.column || column >= view.column + columns)
      view.column = column - (column % columns);
  };
  const subject = `${wanted} ${own.size && step} ${columns} ${perRow}`;
  if (wanted >= 0 && view.followed !== subject) reveal(wanted);
  view.followed = subject;
  view.row = clamp(view.row, 0, allRows - rows);
  view.column = clamp(view.column, 0, Math.min(perRow, count) - columns);
  const shift = (down: number, across: number) => {
    [view.row, view.column] = [view.row + down * rows, view.column + across * columns];
    redraw((times) => times + 1);
  };

  const read = (index: number) => ({
    ...memory.read(array.offset + index * layout.nbytes, layout.nbytes, step),
    layout,
  });
  const nameOf = (index: number) => spellElement(array.name, index, array.shape);
  const goToWriter = (index: number) => {
    const offset = array.offset + index * layout.nbytes;
    const write = read(index).write ?? memory.nextWrite(offset, layout.nbytes, step);
    if (!write) say(`No thread of this block writes \`${nameOf(index)}\`.`);
    else if (write.thread === OTHER_BLOCK) say(`Another block wrote \`${nameOf(index)}\`.`);
    else go(write.step, write.thread);
  };
  const indexAt = ({ target }: Event) => Number((target as HTMLElement).dataset.index ?? NaN);
  const onPoint = (event: Event) => {
    const index = indexAt(event);
    if (Number.isNaN(index)) return;
    const text = spell(read(index), moment, thread);
    const blank =
      array.space === "shared" ? "is not set" : "is not set, or is not in the recording";
    (event.target as HTMLElement).title =
      `${nameOf(index)} ${text === UNSET ? blank : `= ${text}`}`;
  };

  // A step changes few cells, and Preact passes over a node that it has seen.
  const drawn = useRef(new Map<string, { look: string; button: VNode }>()).current;
  const cells: ComponentChild[] = [<span key="corner" />];
  for (let at = 0; at < columns; at++) cells.push(<small key={at}>{view.column + at}</small>);
  for (let down = 0; down < rows; down++) {
    const row = view.row + down;
    cells.push(<small key={`row ${down}`}>{isFlat ? row * perRow : row}</small>);
    for (let across = 0; across < columns; across++) {
      const index = row * perRow + view.column + across;
      if (!isInside(index)) break;
      const value = read(index);
      const state = touches.get(index) ?? (value.write ? "written" : value.isSet[0] ? "" : "unset");
      const [key, isOwn] = [`${down} ${across}`, own.has(index)];
      const look = `${index} ${value.write?.step} ${state} ${isOwn} ${characters}`;
      if (drawn.get(key)?.look !== look || isCompound) {
        const number = numberIn(value);
        const text =
          number === null
            ? spell(value, moment, thread)
            : cellText(number, layout.kind, 0, characters);
        const tabIndex = isOwn || (!down && !across) ? 0 : -1;
        const button = (
          <button
            key={key}
            type="button"
            tabIndex={tabIndex}
            data-index={index}
            data-state={state}
            data-own={isOwn}
          >
            {text || "…"}
          </button>
        );
        drawn.set(key, { look, button });
      }
      cells.push(drawn.get(key)?.button);
    }
  }
  const onGoTo = (event: Event) => {
    const numbers = ((event.currentTarget as HTMLInputElement).value.match(/\d+/g) ?? []).map(
      Number,
    );
    const sizes = isFlat ? [count, perRow] : array.shape;
    const index = numbers.reduce((sum, each, axis) => sum * (sizes[axis] ?? 1) + each, 0);
    if (!isInside(index)) return say(`\`${array.name}\` has only ${count} elements.`);
    reveal(index);
    shift(0, 0);
  };
  const arrows = [
    ["◀", "left", 0, -1],
    ["▶", "right", 0, 1],
    ["▲", "up", -1, 0],
    ["▼", "down", 1, 0],
  ] as const;
  const isWhole = rows === allRows && columns === Math.min(perRow, count);
  return (
    <>
      <span class="gw-array-tools">
        {!isWhole && (
          <>
            <input
              type="text"
              size={5}
              placeholder="index"
              aria-label="Go to index"
              onChange={onGoTo}
            />
            <span class="gw-buttons">
              {arrows.map(([arrow, way, down, across]) => (
                <button
                  key={way}
                  type="button"
                  aria-label={`Move ${way}`}
                  onClick={() => shift(down, across)}
                >
                  {arrow}
                </button>
              ))}
            </span>
          </>
        )}
        {isFlat && count > 1 && (
          <input
            type="text"
            size={7}
            placeholder={`${perRow} a row`}
            title="Elements in a row"
            aria-label="Elements in a row"
            onChange={({ currentTarget }) =>
              setPerRow(Math.max(Number.parseInt(currentTarget.value, 10) || 0, 0))
            }
          />
        )}
        <button
          type="button"
          title="Show more or fewer digits"
          onClick={() => setZoom((zoom + 1) % CHARACTERS.length)}
        >
          .00
        </button>
      </span>
      {/* biome-ignore lint/a11y: it hears the clicks of the buttons in it */}
      <div
        class="gw-elements"
        ref={frame}
        style={{ gridTemplateColumns: `${LABEL_PIXELS - 2}px repeat(${columns}, ${cellPixels}px)` }}
        onClick={(event) => Number.isNaN(indexAt(event)) || goToWriter(indexAt(event))}
        onPointerOver={onPoint}
      >
        {cells}
      </div>
    </>
  );
}
