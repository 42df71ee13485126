import type { AnyModel } from "@anywidget/types";
import { batch, signal } from "@preact/signals";
import { EXPORTED_AT } from "../exported.ts";
import type { RecordingTraits, RecordReply, RecordRequest } from "../messages.ts";
import { Recording } from "./recording.ts";

type Model = Pick<AnyModel<RecordingTraits>, "on" | "off" | "send"> & {
  get(name: "_recording"): DataView<ArrayBuffer>;
};

export interface Position {
  step: number;
  thread: number;
}

/** The recording that is shown, the place in it, and the way to ask the kernel for another. */
export class Recorder {
  readonly recording = signal<Recording | null>(null);
  readonly position = signal<Position>({ step: 0, thread: 0 });
  readonly isWaiting = signal(false);
  readonly error = signal("");
  /** Settles when the model's first recording, if it has one, is shown. */
  readonly ready: Promise<void> | undefined;
  #model: Model | undefined;

  constructor(model?: Model) {
    this.#model = model;
    model?.on("change:_recording", this.#load);
    model?.on("msg:custom", this.#hear);
    this.ready = model && this.#load();
  }

  get hasKernel(): boolean {
    return Boolean(this.#model) && !EXPORTED_AT;
  }

  ask(request: Omit<RecordRequest, "type">): void {
    [this.isWaiting.value, this.error.value] = [true, ""];
    this.#model?.send({ type: "record", ...request });
  }

  show(recording: Recording, position: Position = recording.facts.opening): void {
    batch(() => {
      this.recording.value = recording;
      this.position.value = position;
    });
  }

  close(): void {
    this.#model?.off("change:_recording", this.#load);
    this.#model?.off("msg:custom", this.#hear);
  }

  #load = async (): Promise<void> => {
    const packed = this.#model?.get("_recording");
    if (packed?.byteLength) this.show(await Recording.unpack(packed));
  };

  #hear = (reply: RecordReply): void => {
    [this.isWaiting.value, this.error.value] = [false, reply.error];
  };
}
