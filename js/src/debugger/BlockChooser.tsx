import type { RecordedBlock } from "../messages.ts";
import { sizeOf, spellIndex } from "../report/threads.ts";
import type { Recorder } from "./recorder.ts";

export function BlockChooser({ recorder, facts }: { recorder: Recorder; facts: RecordedBlock }) {
  const { grid, block, number } = facts;
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget as HTMLFormElement).get("block"));
    recorder.ask({ block: (text.match(/-?\d+/g) ?? []).map(Number) });
  };
  const spelt = spellIndex(number, grid);
  return (
    <form class="gw-toolbar gw-muted" onSubmit={onSubmit}>
      {recorder.hasKernel && sizeOf(grid) > 1 ? (
        <>
          <label>
            block
            <input
              type="text"
              name="block"
              size={8}
              defaultValue={spelt}
              data-lm-suppress-shortcuts
            />
          </label>
          <button type="submit">Record</button>
        </>
      ) : (
        <span>block {spelt}</span>
      )}
      <span>
        of {spellShape(grid)}, with {spellShape(block)} thread{sizeOf(block) > 1 && "s"}
      </span>
    </form>
  );
}

function spellShape(shape: number[]): string {
  return shape.slice(0, shape.findLastIndex((size) => size > 1) + 1 || 1).join("×");
}
