import { useMemo, useState } from "preact/hooks";
import type { ViewProps } from "../App.tsx";
import { Empty, ZOOM_KEYS, ZoomButtons } from "../components/parts.tsx";
import { Follow, Stepper } from "../components/Stepper.tsx";
import { clamp, formatClock, plural } from "../format.ts";
import { useKept } from "../kept.ts";
import type { Span } from "../messages.ts";
import { Details, Legend, Totals } from "./captions.tsx";
import { ExportButton } from "./ExportButton.tsx";
import type { Burst, Entry } from "./entries.ts";
import { buildScene, framing } from "./scene.ts";
import { Tracks } from "./Tracks.tsx";

const NARROWEST_SECONDS = 1e-6;
const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function TimelineView(props: ViewProps) {
  const bursts = props.state.timeline.bursts.value;
  const [first, last] = [bursts[0], bursts.at(-1)];
  if (first && last) return <Timeline {...props} bursts={bursts} first={first} last={last} />;
  return (
    <Empty
      title="No work has been queued yet"
      code={'with gw.cuda.nvtx.range("step"):\n    y = x * 2'}
    >
      Kernels, copies, replays and ranges appear here. A card times them while this view is open.
    </Empty>
  );
}

type Props = ViewProps & { bursts: Burst[]; first: Burst; last: Burst };

function Timeline({ state, theme, bursts, first, last }: Props) {
  const store = state.timeline;
  const [hovered, setHovered] = useState<Entry | null>(null);
  const [picked, setPicked] = useKept<Entry | null>("work", null);
  const following = store.window.value === null;
  const window = store.window.value ?? framing(last.start, last.end);
  const [start, end] = window;
  const everything = framing(first.start, last.end);
  const scene = useMemo(() => buildScene(store, window), [bursts, start, end]);
  const position = Math.max(
    bursts.findLastIndex((burst) => burst.start <= end),
    0,
  );
  const cursor = store.get((hovered ?? picked)?.number ?? -1);

  function show([from, to]: Span) {
    const length = clamp(to - from, NARROWEST_SECONDS, everything[1] - everything[0]);
    const left = clamp((from + to - length) / 2, everything[0], everything[1] - length);
    store.window.value = [left, left + length];
  }

  function zoom(factor: number, center?: number) {
    const entry = store.get(picked?.number ?? -1);
    const middle = entry && (entry.start + entry.end) / 2;
    const fixed = center ?? (middle && start < middle && middle < end ? middle : (start + end) / 2);
    show(factor ? [fixed - (fixed - start) / factor, fixed + (end - fixed) / factor] : everything);
  }

  function step(direction: number) {
    const atEdge = direction > 0 ? scene.entries[0] : store.get(scene.survey.last);
    const entry = picked ? store.get(picked.number + direction) : atEdge;
    if (!entry) return;
    setPicked(entry);
    setHovered(null);
    const half = (end - start) / 2;
    if (entry.end < start || entry.start > end) show([entry.start - half, entry.start + half]);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [direction, factor] = [STEPS[event.key], ZOOM_KEYS[event.key]];
    const shift = ((direction ?? 0) * (end - start)) / 4;
    if (direction && event.shiftKey) show([start + shift, end + shift]);
    else if (direction) step(direction);
    else if (factor !== undefined) zoom(factor);
    else if (event.key === "Enter" && cursor) show(framing(cursor.start, cursor.end));
    else return;
    event.preventDefault();
  }

  const isVirtual = state.devices.some((device) => device.isVirtual);
  return (
    <div class="gw-view gw-timeline">
      <Stepper
        noun="burst"
        value={position}
        count={bursts.length}
        onChange={(index) => {
          const burst = bursts[index] ?? last;
          store.window.value = framing(burst.start, burst.end);
          setPicked(null);
        }}
      >
        <Follow
          noun="burst of work"
          position={position}
          count={bursts.length}
          following={following}
          onToggle={() => {
            store.window.value = following ? window : null;
          }}
        />
      </Stepper>
      <Tracks
        scene={scene}
        theme={theme}
        withDevices={state.devices.length > 1}
        cursor={cursor}
        onHover={setHovered}
        onPick={setPicked}
        onWindow={show}
        onZoom={zoom}
        onKeyDown={onKeyDown}
      />
      <Details entry={cursor} origin={scene.origin} store={store} isVirtual={isVirtual} />
      <div class="gw-toolbar">
        <Legend survey={scene.survey} />
        <ZoomButtons
          whole="All"
          canZoomIn={end - start > 1.01 * NARROWEST_SECONDS}
          canZoomOut={end - start < 0.999 * (everything[1] - everything[0])}
          onZoom={zoom}
        />
        <ExportButton connection={state.connection} />
      </div>
      <Totals survey={scene.survey} labels={store.labels} isVirtual={isVirtual} />
      <small>
        The ruler counts from {formatClock(store.epoch + scene.origin)}.
        {scene.survey.hasPins &&
          " A pin shows when the host queued work. It has no length until it is done. A card times it only while this view is open."}
        {scene.isCrowded && " Zoom in to see events and their arrows."}
        {scene.hiddenRows > 0 &&
          ` Export the trace to see ${plural(scene.hiddenRows, "more stream")}.`}
        {store.oldest > 0 && ` The oldest ${plural(store.oldest, "item")} made way for newer ones.`}
      </small>
    </div>
  );
}
