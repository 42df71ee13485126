import { Stepper } from "../components/Stepper.tsx";
import { formatCount } from "../format.ts";
import type { ViewProps } from "./Debugger.tsx";
import { MOVES, moved } from "./moves.ts";

const KEY_NAMES: Record<string, string> = {
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowLeft: "←",
  ArrowRight: "→",
};

export function Controls({ moment, thread, go }: ViewProps) {
  const { step, recording } = moment;
  const { timeline } = recording;
  return (
    <div class="gw-controls">
      {MOVES.map((group, index) => (
        <span key={index} class="gw-buttons">
          {group.map((move) => {
            const next = moved(move, timeline, { step, thread });
            return (
              <button
                key={move.name}
                type="button"
                aria-label={move.name}
                // A disabled button would lose the focus, and with it the keys.
                aria-disabled={!next}
                title={`${move.name} (${move.keys.map((key) => KEY_NAMES[key] ?? key).join(" or ")})`}
                onClick={() => next && go(next.step, next.thread)}
              >
                {move.label}
              </button>
            );
          })}
        </span>
      ))}
      <Stepper noun="moment" value={step} count={timeline.count} onChange={(to) => go(to)}>
        <span class="gw-position">
          Step {formatCount(step)}{" "}
          <span class="gw-muted">of {formatCount(timeline.count - 1)}</span>
        </span>
      </Stepper>
    </div>
  );
}
