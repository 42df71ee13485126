import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { withCode } from "../components/code.tsx";
import { keepControlKeys } from "../components/keys.ts";
import { formatCount } from "../format.ts";
import { useTheme } from "../hooks.ts";
import { spellIndex } from "../report/threads.ts";
import { ArrayCard } from "./ArrayCard.tsx";
import { BlockChooser } from "./BlockChooser.tsx";
import { Controls } from "./Controls.tsx";
import { Moment } from "./moment.ts";
import { keyedMove, threadFor } from "./moves.ts";
import type { Position, Recorder } from "./recorder.ts";
import type { Recording } from "./recording.ts";
import { Source } from "./Source.tsx";
import { Story } from "./Story.tsx";
import { Variables } from "./Variables.tsx";

export interface ViewProps {
  moment: Moment;
  thread: number;
  /** With no thread, it is one that takes part in the step. */
  go: (step: number, thread?: number) => void;
  /** Tells why a click led nowhere. */
  say: (text: string) => void;
}

interface Props {
  recorder: Recorder;
  /** Whether each new recording comes into view, ready for the keys. */
  takesFocus?: boolean;
}

export function Debugger({ recorder, takesFocus }: Props) {
  const recording = recorder.recording.value;
  const element = useRef<HTMLDivElement>(null);
  const theme = useTheme();
  const news = recorder.isWaiting.value
    ? "Waiting for the kernel to record it…"
    : recorder.error.value;
  const hasNews = Boolean(news);
  useEffect(() => {
    if (takesFocus) element.current?.focus();
  }, [recording, takesFocus, hasNews]);
  if (!recording && !news) return null;
  const onKeyDown = (event: KeyboardEvent) => {
    keepControlKeys(event);
    const next = recording && keyedMove(event, recording, recorder.position.value);
    if (!next) return;
    event.preventDefault();
    event.stopPropagation();
    recorder.position.value = next;
  };
  return (
    <div
      class="gw-panel gw-debugger"
      data-theme={theme}
      data-lm-suppress-shortcuts
      role="application"
      aria-label="Debugger"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: an application takes keys
      tabIndex={0}
      ref={element}
      onKeyDown={onKeyDown}
    >
      {news && (
        <div class="gw-news" role="status">
          {news}
        </div>
      )}
      {recording && <Session key={recording} {...{ recorder, recording }} />}
    </div>
  );
}

function Session({ recorder, recording }: { recorder: Recorder; recording: Recording }) {
  const { facts, timeline } = recording;
  const position: Position = recorder.position.value;
  const [step, { thread }] = [Math.min(position.step, timeline.count - 1), position];
  const moment = useMemo(() => new Moment(recording, step), [recording, step]);
  const [said, setSaid] = useState({ text: "", position });
  const view: ViewProps = {
    moment,
    thread,
    go: (to, who = threadFor(timeline, to, thread)) => {
      recorder.position.value = { step: to, thread: who };
    },
    say: (text) => setSaid({ text, position }),
  };
  const { opening } = facts;
  return (
    <>
      <div class="gw-header" data-single="true">
        <div class="gw-identity">
          <strong class="gw-wraps">{facts.name}</strong>
          <BlockChooser {...{ recorder, facts }} />
          {facts.isCut && <span class="gw-badge">cut short</span>}
        </div>
        <Controls {...view} />
      </div>
      <div class="gw-view">
        {opening.reason && (
          <div class="gw-reason">
            {withCode(opening.reason)}{" "}
            <button
              type="button"
              class="gw-link"
              onClick={() => view.go(opening.step, opening.thread)}
            >
              Step {formatCount(opening.step)}, thread {spellIndex(opening.thread, facts.block)}
            </button>
          </div>
        )}
        <Story {...view} said={said.position === position ? said.text : ""} />
        <div class="gw-panes">
          <Source {...view} />
          <Variables {...view} />
        </div>
        <div class="gw-memory">
          {facts.arrays.map((array, index) => (
            <ArrayCard key={index} {...view} array={array} startsOpen={index < 6} />
          ))}
        </div>
        {facts.output && (
          <details>
            <summary>What the block printed</summary>
            <div class="gw-mono gw-output">{facts.output}</div>
          </details>
        )}
        {facts.notes.map((note) => (
          <small key={note}>{withCode(note)}</small>
        ))}
      </div>
    </>
  );
}
