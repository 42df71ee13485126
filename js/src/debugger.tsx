import "./panel.css";
import "./debugger/debugger.css";
import type { AnyWidget } from "@anywidget/types";
import { render } from "preact";
import { Debugger } from "./debugger/Debugger.tsx";
import { Recorder } from "./debugger/recorder.ts";
import { Recording } from "./debugger/recording.ts";
import { fromBase64 } from "./inflate.ts";
import type { DebuggerTraits } from "./messages.ts";
import { replaceStill } from "./still.ts";

/** The kernel echoes each change, so a drag through time is reported only when it rests. */
const SAVE_DELAY_MS = 200;

const widget: AnyWidget<DebuggerTraits> = {
  async render({ model, el }) {
    const restoreStill = replaceStill(el, model.get("_still_id"));
    const recorder = new Recorder(model);
    await recorder.ready;
    let [timer, isSaving] = [0, false];
    // The model's other number may be older than the page's.
    const follower = (name: "step" | "thread") => () => {
      if (!isSaving)
        recorder.position.value = { ...recorder.position.value, [name]: model.get(name) };
    };
    const [followStep, followThread] = [follower("step"), follower("thread")];
    followStep();
    followThread();
    const stopSaving = recorder.position.subscribe(({ step, thread }) => {
      clearTimeout(timer);
      timer = window.setTimeout(() => {
        isSaving = true;
        model.set("step", step);
        model.set("thread", thread);
        model.save_changes();
        isSaving = false;
      }, SAVE_DELAY_MS);
    });
    model.on("change:step", followStep);
    model.on("change:thread", followThread);
    render(<Debugger recorder={recorder} />, el);
    return () => {
      restoreStill();
      stopSaving();
      clearTimeout(timer);
      recorder.close();
      model.off("change:step", followStep);
      model.off("change:thread", followThread);
      render(null, el);
    };
  },
};

export default widget;

/**
 * Makes a saved notebook's still a debugger, with no kernel and no widget. The still starts with an
 * element that is named after it, which costs nothing while a live widget hides it.
 */
export function reviveStill(
  tag: string,
  css: string,
  packed: string,
  step: number,
  thread: number,
) {
  if (customElements.get(tag)) return;
  const revive = async (element: HTMLElement) => {
    const recorder = new Recorder();
    recorder.show(await Recording.unpack(fromBase64(packed)), { step, thread });
    element.nextElementSibling?.remove();
    render(
      <>
        <style>{css}</style>
        <Debugger recorder={recorder} />
      </>,
      element,
    );
  };
  customElements.define(
    tag,
    class extends HTMLElement {
      connectedCallback() {
        this.style.display = "block";
        const observer = new ResizeObserver(() => {
          if (!this.clientWidth) return;
          observer.disconnect();
          if (!this.firstChild) revive(this);
        });
        observer.observe(this);
      }
    },
  );
}
