import { useLayoutEffect, useRef } from "preact/hooks";
import { prepareCanvas } from "../components/canvas.ts";
import { clamp } from "../format.ts";
import { colorOf, css, scaleFor } from "../tensors/colors.ts";
import { roundedText } from "../tensors/elements.ts";
import { cell } from "./columns.ts";
import type { ViewProps } from "./Debugger.tsx";
import type { Field } from "./moment.ts";
import { numberIn } from "./text.ts";
import { LANES } from "./timeline.ts";

const [MOST_WIDTH, MOST_HEIGHT] = [384, 224];

/** One variable over the block: x across, and y and z down. A row of a flat block is a warp. */
export function Heatmap({ moment, thread, go, field }: ViewProps & { field: Field }) {
  const { threads, facts } = moment.recording;
  const canvas = useRef<HTMLCanvasElement>(null);
  const width = cell(facts.block, 0);
  const across = width === threads ? Math.min(width, LANES) : width;
  const down = Math.ceil(threads / across);
  const size = clamp(Math.floor(Math.min(MOST_WIDTH / across, MOST_HEIGHT / down)), 2, 20);
  const numbers = Array.from({ length: threads }, (_, each) => {
    const value = moment.valueOf(field, each);
    if (value?.layout.kind === "pointer") return Number(value.bytes.getUint32(0, true));
    const found = value && numberIn(value);
    return found === null ? null : Number(found);
  });
  const finite = numbers.filter((each) => Number.isFinite(each)) as number[];
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const scale = scaleFor({
    dtype: "",
    finite: { minimum: "", maximum: "", colorRange: [low, high] },
  });

  useLayoutEffect(() => {
    const context = canvas.current && prepareCanvas(canvas.current, across * size, down * size);
    if (!context) return;
    const corner = (at: number) => [(at % across) * size, Math.floor(at / across) * size] as const;
    numbers.forEach((number, each) => {
      // A lane that sits out has a smaller square.
      const inset = moment.isActive(each) ? 0 : size / 5;
      const [x, y] = corner(each);
      context.fillStyle = number === null ? "#8883" : css(colorOf(number, scale));
      context.fillRect(x + inset, y + inset, size - 1 - 2 * inset, size - 1 - 2 * inset);
    });
    [context.strokeStyle, context.lineWidth] = ["#ff3d00", 2];
    context.strokeRect(...corner(thread), size - 1, size - 1);
  });

  const onClick = ({ offsetX, offsetY }: MouseEvent) => {
    const chosen = Math.floor(offsetY / size) * across + Math.floor(offsetX / size);
    if (chosen < threads) go(moment.step, chosen);
  };
  const isPointer = field.part?.layout.kind === "pointer";
  const range = finite.length
    ? `from ${roundedText(low, 4)} to ${roundedText(high, 4)}`
    : "has no values";
  return (
    <figure class="gw-heat">
      <canvas
        ref={canvas}
        role="img"
        aria-label={`${field.name} over the block`}
        style={{ width: `${across * size}px`, height: `${down * size}px` }}
        onClick={onClick}
      />
      <figcaption class="gw-muted">
        <span class="gw-mono">{field.name}</span> {isPointer ? "by address" : range}
      </figcaption>
    </figure>
  );
}
