import { useContext } from "preact/hooks";
import { highlight, withCode } from "../components/code.tsx";
import { formatCount } from "../format.ts";
import type { Remark } from "../messages.ts";
import { OpenDebugger } from "./debugging.ts";
import type { ViewProps } from "./Side.tsx";

export function SourceView({ kernel, pointed, onFocus }: ViewProps) {
  const { columns, rows } = kernel;
  return (
    <div class="gw-source" style={{ "--gw-counters": String(columns.length) }}>
      <div class="gw-line gw-muted">
        <span />
        <span />
        {columns.map(({ title, meaning }) => (
          <span key={title} class="gw-number" title={meaning}>
            {title}
          </span>
        ))}
      </div>
      {rows.map((row, index) => {
        // The code takes the room of the empty cells beside it.
        const spare = [...row.cells, "end"].findIndex(Boolean);
        const hang = `${row.text.search(/\S|$/) + 2}ch`;
        const follows = index === 0 || rows[index - 1]?.line === row.line - 1;
        return (
          <div
            key={row.line}
            class="gw-line"
            data-line={row.line}
            data-severity={row.severity}
            data-pointed={pointed?.lines.includes(row.line)}
            data-after-gap={!follows}
          >
            <span class="gw-number gw-muted">{row.line}</span>
            <span
              class="gw-code gw-mono"
              style={{
                gridColumn: `span ${spare + 1}`,
                paddingLeft: hang,
                textIndent: `-${hang}`,
              }}
            >
              {highlight(row.text)}
              {row.tags.map((kind) => (
                <span key={kind} class="gw-tag">
                  {kind}
                </span>
              ))}
            </span>
            {columns.map(
              ({ title, picture }, at) =>
                at >= spare && (
                  <span key={title} class="gw-number" data-wasteful={row.wasteful[at]}>
                    {picture && row.cells[at] ? (
                      <button
                        type="button"
                        class="gw-link"
                        aria-label={`${title} of line ${row.line}`}
                        onClick={() => onFocus(row.line, picture)}
                      >
                        {row.cells[at]}
                      </button>
                    ) : (
                      row.cells[at]
                    )}
                  </span>
                ),
            )}
          </div>
        );
      })}
    </div>
  );
}

export function Totals({ totals }: { totals: Record<string, number> }) {
  return (
    <dl class="gw-totals">
      {Object.entries(totals).map(([title, value]) => (
        <div key={title}>
          <dt class="gw-muted">{title}</dt>
          <dd>{formatCount(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

interface RemarkProps {
  remark: Remark;
  onPoint: (remark: Remark | null) => void;
}

export function RemarkCard({ remark, onPoint }: RemarkProps) {
  const [open, { finding }] = [useContext(OpenDebugger), remark];
  return (
    <div
      class="gw-remark"
      data-severity={remark.severity}
      onPointerEnter={() => onPoint(remark)}
      onPointerLeave={() => onPoint(null)}
    >
      <div>
        <strong>
          {remark.severity}: {remark.kind}
        </strong>{" "}
        {withCode(remark.problem)}{" "}
        {open && finding !== null && (
          <button type="button" class="gw-link" onClick={() => open(finding)}>
            Step through it
          </button>
        )}
      </div>
      {remark.fix && <div class="gw-fix">{withCode(remark.fix)}</div>}
    </div>
  );
}
