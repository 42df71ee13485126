import { prepareCanvas } from "../components/canvas.ts";
import { timeUnit } from "../format.ts";
import type { Entry } from "./entries.ts";
import { KIND_COLORS } from "./kinds.ts";
import { laneOf, pixelOf, RULER_HEIGHT, type Scene } from "./scene.ts";

const LEAST_LABEL_PIXELS = 26;
const TICK_SPACING_PIXELS = 84;

interface Brush {
  context: CanvasRenderingContext2D;
  color: (variable: string) => string;
  x: (time: number) => number;
  scene: Scene;
  width: number;
}

export function paint(canvas: HTMLCanvasElement, scene: Scene, width: number): void {
  const context = prepareCanvas(canvas, width, scene.height);
  if (!context) return;
  const style = getComputedStyle(canvas);
  const colors: Record<string, string> = {};
  const color = (variable: string) => (colors[variable] ??= style.getPropertyValue(variable));
  const brush = { context, color, x: (time: number) => pixelOf(scene, width, time), scene, width };
  context.font = `11px ${style.fontFamily}`;
  context.textBaseline = "middle";
  paintRuler(brush);

  const { isCrowded } = scene;
  let fill: Entry["kind"] | null = null;
  for (const entry of scene.entries) {
    const { kind } = entry;
    const left = Math.max(brush.x(entry.start), -4);
    const right = Math.min(brush.x(entry.end), width + 4);
    if (isCrowded && right - left < 3 && (kind === "record" || kind === "wait")) continue;
    const { top, height } = laneOf(scene, entry);
    // Thousands of these may be in view, and a path costs ten times as much.
    if (right - left < 3 && entry.timed && kind !== "record" && kind !== "mark") {
      if (fill !== kind) context.fillStyle = color(KIND_COLORS[kind]);
      fill = kind;
      context.fillRect(Math.floor(left), top, Math.max(Math.round(right - left), 1), height);
      continue;
    }
    fill = null;
    paintEntry(brush, entry, new DOMRect(left, top, right - left, height));
  }
  if (!isCrowded) for (const arrow of scene.arrows) paintArrow(brush, ...arrow);
}

function paintRuler({ context, color, x, scene, width }: Brush): void {
  const {
    window: [start, end],
    origin,
  } = scene;
  const least = ((end - start) * TICK_SPACING_PIXELS) / width;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((multiple) => multiple * decade >= least) ?? 10);
  const [unit, size] = timeUnit(Math.max(Math.abs(end - origin), step));
  const digits = Math.max(Math.ceil(-Math.log10(step / size) - 1e-9), 0);
  for (let tick = Math.ceil((start - origin) / step); origin + tick * step < end; tick++) {
    const left = Math.round(x(origin + tick * step));
    context.fillStyle = color("--gw-line");
    context.fillRect(left, 4, 1, scene.height);
    context.fillStyle = color("--gw-muted");
    const text = tick ? `${((tick * step) / size).toFixed(digits)} ${unit}` : "0";
    if (left + 5 + context.measureText(text).width < width)
      context.fillText(text, left + 5, RULER_HEIGHT / 2);
  }
  context.fillStyle = color("--gw-line");
  for (const { top } of scene.rows.values()) context.fillRect(0, top, width, 1);
}

function paintEntry(brush: Brush, { kind, name, timed }: Entry, box: DOMRect): void {
  const { context, color } = brush;
  const { x, y, width, height } = box;
  const fill = color(KIND_COLORS[kind]);
  context.fillStyle = fill;
  context.beginPath();
  if (kind === "record" || kind === "mark") {
    const middle = y + height / 2;
    context.arc(x, middle, 3, 0, 2 * Math.PI);
    context.fill();
  } else if (!timed && kind !== "range") {
    context.arc(x, y + 3, 3, 0, 2 * Math.PI);
    context.rect(x - 0.5, y + 3, 1, height - 3);
    context.fill();
  } else {
    const isSolid = kind !== "range" && kind !== "wait";
    context.fillStyle = isSolid || width < 3 ? fill : `${fill}${kind === "wait" ? "26" : "40"}`;
    // A hair's gap tells neighbours apart.
    context.roundRect(x, y, width > 4 ? width - 1 : Math.max(width, 1), height, width > 8 ? 3 : 0);
    context.fill();
    if (width < LEAST_LABEL_PIXELS) return;
    context.fillStyle = color(
      isSolid ? "--gw-on-color" : kind === "wait" ? "--gw-muted" : "--gw-text",
    );
    const left = Math.max(x, 0) + 5;
    const text = kind === "wait" ? "waiting" : name;
    context.fillText(shortened(context, text, x + width - left - 4), left, y + height / 2 + 0.5);
  }
}

function shortened(context: CanvasRenderingContext2D, text: string, pixels: number): string {
  const needed = context.measureText(text).width;
  if (needed <= pixels) return text;
  const kept = Math.floor((text.length * (pixels - 10)) / needed);
  return kept > 1 ? `${text.slice(0, kept)}…` : "";
}

/** From the record to the moment when the waiting stream goes on. */
function paintArrow({ context, color, x, scene, width }: Brush, record: Entry, wait: Entry): void {
  const [from, to] = [laneOf(scene, record), laneOf(scene, wait)];
  const direction = Math.sign(to.top - from.top);
  const [x1, y1] = [Math.max(x(record.start), -width), from.top + from.height / 2];
  const [x2, y2] = [Math.min(x(wait.end), 2 * width), direction > 0 ? to.top : to.top + to.height];
  const neck = y2 - 6 * direction;
  context.strokeStyle = context.fillStyle = color("--gw-text");
  context.beginPath();
  context.moveTo(x1, y1);
  context.bezierCurveTo(x1, neck, x2, y1 + 8 * direction, x2, neck);
  context.stroke();
  context.beginPath();
  context.moveTo(x2, y2);
  context.lineTo(x2 - 3.5, neck);
  context.lineTo(x2 + 3.5, neck);
  context.fill();
}
