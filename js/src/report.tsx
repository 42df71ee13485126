import "./report/report.css";
import "./debugger/debugger.css";
import type { AnyWidget } from "@anywidget/types";
import { render } from "preact";
import { Debugger } from "./debugger/Debugger.tsx";
import { Recorder } from "./debugger/recorder.ts";
import { EXPORTED_AT } from "./exported.ts";
import type { ReportTab, ReportTraits } from "./messages.ts";
import { App } from "./report/App.tsx";
import { OpenDebugger } from "./report/debugging.ts";
import { unpack } from "./report/unpack.ts";
import { replaceStill } from "./still.ts";

const widget: AnyWidget<ReportTraits> = {
  async render({ model, el }) {
    const contents = await unpack(model.get("_reports"));
    const onTab = (tab: ReportTab) => {
      model.set("tab", tab);
      model.save_changes();
    };
    const recorder = new Recorder(model);
    const open = EXPORTED_AT ? null : (finding: number) => recorder.ask({ finding });
    const draw = () =>
      render(
        <OpenDebugger value={open}>
          <App {...contents} tab={model.get("tab")} onTab={onTab} />
          <Debugger recorder={recorder} takesFocus />
        </OpenDebugger>,
        el,
      );
    model.on("change:tab", draw);
    draw();
    const restoreStill = replaceStill(el, model.get("_still_id"));
    return () => {
      restoreStill();
      recorder.close();
      model.off("change:tab", draw);
      render(null, el);
    };
  },
};

export default widget;
