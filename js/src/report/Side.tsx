import type { FunctionComponent } from "preact";
import { useRef, useState } from "preact/hooks";
import { withCode } from "../components/code.tsx";
import { Empty } from "../components/parts.tsx";
import { useWidth } from "../hooks.ts";
import type { Divergence, Kernel, Remark, Report, ReportTab, WarpRequest } from "../messages.ts";
import { AccessView } from "./AccessView.tsx";
import { ArraysView } from "./ArraysView.tsx";
import { DivergenceView } from "./DivergenceView.tsx";
import { ModelView } from "./ModelView.tsx";
import { type Chosen, mostTelling } from "./pairing.ts";
import { SharedView } from "./SharedView.tsx";
import { RemarkCard, SourceView, Totals } from "./SourceView.tsx";

export interface ViewProps {
  kernel: Kernel;
  width: number;
  request: Chosen<WarpRequest>;
  branch: Chosen<Divergence>;
  /** The remark under the pointer. */
  pointed: Remark | null;
  /** Opens the picture that explains a counter of a line. */
  onFocus: (line: number, picture: string) => void;
}

const VIEWS: Record<ReportTab, FunctionComponent<ViewProps>> = {
  source: SourceView,
  arrays: ArraysView,
  access: AccessView,
  divergence: DivergenceView,
  shared: SharedView,
  model: ModelView,
};

interface Props extends Pick<ViewProps, "request" | "branch"> {
  report: Report;
  kernel: Kernel | undefined;
  tab: ReportTab;
  onTab: (tab: ReportTab) => void;
  isAlone: boolean;
}

/** It tells two reports apart, even where their kernels have one name. */
export function Letter({ letter }: { letter: string }) {
  return (
    <span class="gw-letter" data-letter={letter}>
      {letter}
    </span>
  );
}

/** One report's half of the widget, or all of it. */
export function Side({ report, kernel, tab, onTab, request, branch, isAlone }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const [pointed, setPointed] = useState<Remark | null>(null);
  const { letter } = report;
  const View = VIEWS[tab];
  const onFocus = (line: number, picture: string) => {
    if (picture === "divergence") {
      branch.choose(kernel?.divergences.find((each) => each.line === line));
    } else {
      const wanted = kernel?.requests.filter(
        (each) => each.line === line && each.space === picture,
      );
      request.choose(mostTelling(wanted ?? []));
    }
    onTab(picture === "divergence" ? "divergence" : "access");
  };
  const remarks = tab === "source" ? [...report.hazards, ...(kernel?.remarks ?? [])] : [];
  const notes = kernel?.notes.filter((note) => (note.tab ?? tab) === tab);
  return (
    <div class="gw-side" ref={element}>
      <div>
        {letter && (
          <div class="gw-side-title gw-wraps">
            <Letter letter={letter} /> {kernel?.name}
          </div>
        )}
        {remarks.map((remark, index) => (
          <RemarkCard key={index} remark={remark} onPoint={setPointed} />
        ))}
      </div>
      <div>
        {!kernel && (
          <Empty title="No kernel of yours ran">
            Tensor operations and copies are checked only for missing waits.
          </Empty>
        )}
        {kernel && width > 0 && (
          <View
            key={report.kernels.indexOf(kernel)}
            {...{ kernel, width, request, branch, pointed, onFocus }}
          />
        )}
        {tab === "source" && kernel && isAlone && <Totals totals={kernel.totals} />}
        {tab === "source" && report.output && (
          <details>
            <summary>What the kernel printed</summary>
            <div class="gw-mono gw-printed gw-scrolls">{report.output}</div>
          </details>
        )}
        {notes?.map((note) => (
          <small key={note.text} class="gw-caveat">
            {withCode(note.text)}
          </small>
        ))}
      </div>
    </div>
  );
}
