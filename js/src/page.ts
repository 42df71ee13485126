/** Shows a widget in an exported page, in place of Jupyter and the kernel. */

import { fromBase64, inflateWithBytes } from "./inflate.ts";
import type {
  ExportedContents,
  PageMessage,
  Reply,
  Request,
  Span,
  TileHeader,
  TileRequest,
} from "./messages.ts";

type Listener = (...values: unknown[]) => void;

/** A larger window is left to the tensor's overview. */
const MAX_WINDOW_CELLS = 256 * 256;

const packed = fromBase64(document.getElementById("contents")?.textContent ?? "");
const [contents, data] = await inflateWithBytes<ExportedContents>(packed);

function view([start, stop]: Span): DataView {
  return new DataView(data.buffer, data.byteOffset + start, stop - start);
}

function cutTile({ record, previous, plane, rows, columns }: TileRequest): [TileHeader, DataView] {
  const whole = contents.tensors.find((tile) => tile.record === record && previous === null);
  if (!whole) throw new Error("The exported page has only an overview of this.");
  const [height, width] = [rows[1] - rows[0], columns[1] - columns[0]];
  if (height * width > MAX_WINDOW_CELLS) throw new Error("Zoom in further for exact values.");
  const [allRows, allColumns] = [whole.rows[1], whole.columns[1]];
  const size = (whole.bytes[1] - whole.bytes[0]) / (whole.planes[1] * allRows * allColumns);
  const cells = new Uint8Array(height * width * size);
  for (let y = 0; y < height; y++) {
    const start =
      whole.bytes[0] + ((plane * allRows + rows[0] + y) * allColumns + columns[0]) * size;
    cells.set(data.subarray(start, start + width * size), y * width * size);
  }
  const header: TileHeader = { ...whole, planes: [plane, plane + 1], rows, columns };
  return [{ ...header, bytes: [0, cells.length] }, new DataView(cells.buffer)];
}

function answer({ name, arguments: window }: Request): [TileHeader | null, DataView] {
  if (name === "tile") return cutTile(window as TileRequest);
  const recorded = contents.answers[name];
  if (!recorded) throw new Error("An exported page cannot do this, since it has no kernel.");
  return [null, view(recorded)];
}

const listeners: [string, Listener][] = [];
const { traits } = contents;
for (const [name, span] of Object.entries(contents.binaryTraits)) traits[name] = view(span);

function emit(event: string, ...values: unknown[]): void {
  for (const [name, listener] of listeners) if (name === event) listener(...values);
}

function respond(message: PageMessage): void {
  if (message.type === "hello") {
    for (const [batch, span] of contents.batches) emit("msg:custom", batch, [view(span)]);
  } else if (message.type === "request") {
    const reply: Reply = { type: "reply", ticket: message.ticket };
    try {
      const [result, attachment] = answer(message);
      emit("msg:custom", { ...reply, result }, [attachment]);
    } catch (error) {
      emit("msg:custom", { ...reply, error: (error as Error).message }, []);
    }
  }
}

const model = {
  get: (name: string) => traits[name],
  set(name: string, value: unknown) {
    traits[name] = value;
    emit(`change:${name}`);
  },
  save_changes() {},
  on: (event: string, listener: Listener) => listeners.push([event, listener]),
  send: (message: PageMessage) => setTimeout(respond, 0, message),
};

if (matchMedia("(prefers-color-scheme: dark)").matches) {
  document.body.classList.add("dark");
  document.documentElement.style.colorScheme = "dark";
}
document.head.append(
  Object.assign(document.createElement("style"), { textContent: contents.style }),
);
const script = URL.createObjectURL(new Blob([contents.script], { type: "text/javascript" }));
const { default: exported } = await import(script);
const widget = typeof exported === "function" ? exported() : exported;
widget.initialize?.({ model });
await widget.render({ model, el: document.querySelector("main") });
