import { counted, formatDuration } from "../../../shared/format.js";
import type { ApplicationView, Bar, Timeline } from "../views.js";
import { useJson } from "./client.js";
import { Card, describeSplit, percent, Segments } from "./parts.js";

const KINDS = ["compute", "fetch", "spill", "failed"];
/** A bar narrower than this share of the timeline has no room for a label. */
const LABELLED_SHARE = 0.055;

export function TaskTimeline({ application, stageId }: { application: ApplicationView; stageId?: number }) {
  const { id, state, unlistedAttempts } = application;
  const query = stageId === undefined ? "" : `?stage=${stageId}`;
  const { data: timeline } = useJson<Timeline>(`applications/${id}/timeline${query}`, state === "running");
  const aside = (
    <>
      {stageId !== undefined && <a href={`#/${id}`}>Show all stages</a>}
      {KINDS.map((kind) => (
        <span key={kind} class="key">
          <i class={kind} /> {kind}
        </span>
      ))}
    </>
  );
  return (
    <Card title={stageId === undefined ? "Timeline" : `Timeline of stage ${stageId}`} aside={aside}>
      {timeline && <Lanes id={id} timeline={timeline} />}
      {unlistedAttempts > 0 && (
        <p class="note">{counted(unlistedAttempts, "more attempt")} count only in the totals.</p>
      )}
    </Card>
  );
}

function Lanes({ id, timeline: { startMs, endMs, executors } }: { id: string; timeline: Timeline }) {
  const spanMs = endMs - startMs;
  const left = (ms: number) => percent((ms - startMs) / spanMs);
  return (
    <div class="timeline">
      {executors.map((executor) => (
        <div key={executor.id} class="executor">
          <div>
            <code>{executor.id}</code>
            <div class="note">{executor.address}</div>
          </div>
          <div>
            {executor.lanes.map((lane, slot) => (
              <div key={slot} class="lane">
                {lane.map((bar, i) => (
                  <TaskBar
                    key={i}
                    id={id}
                    bar={bar}
                    left={left(bar.startMs)}
                    share={(bar.endMs - bar.startMs) / spanMs}
                  />
                ))}
              </div>
            ))}
          </div>
        </div>
      ))}
      <div class="axis">
        {ticks(startMs, endMs).map((ms) => (
          <span key={ms} style={{ left: left(ms) }}>
            {endMs >= 1000 && (endMs < 60_000 || spanMs < 10_000) ? `${ms / 1000} s` : formatDuration(ms)}
          </span>
        ))}
      </div>
    </div>
  );
}

function TaskBar({ id, bar, left, share }: { id: string; bar: Bar; left: string; share: number }) {
  const what = bar.tasks > 1 ? counted(bar.tasks, "task") : `partition ${bar.partition}`;
  const title = `Stage ${bar.stageId}, ${what}, ${bar.state}: ${describeSplit(bar)}`;
  return (
    <a
      href={`#/${id}/${bar.stageId}`}
      class={`time ${bar.state}`}
      style={{ left, width: percent(share) }}
      title={title}
      tabIndex={-1}
    >
      <Segments time={bar} />
      {share > LABELLED_SHARE && <b>Stage {bar.stageId}</b>}
    </a>
  );
}

/** Round times, about six of them. */
function ticks(startMs: number, endMs: number): number[] {
  const rough = Math.max(1, (endMs - startMs) / 8);
  const unit = rough > 50_000 ? 60_000 : 1;
  const power = unit * 10 ** Math.max(0, Math.floor(Math.log10(rough / unit)));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(startMs / step);
  return Array.from({ length: Math.floor(endMs / step) - first + 1 }, (_, i) => (first + i) * step);
}
