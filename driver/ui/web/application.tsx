import { useEffect, useState } from "preact/hooks";
import { counted, formatCount, formatDuration, formatShare } from "../../../shared/format.js";
import type { Diagnosis } from "../../../shared/report.js";
import type { ApplicationView, StageView } from "../views.js";
import { call, useJson } from "./client.js";
import { StageGraph } from "./graph.js";
import { Badge, bytesOrDash, Figures, taskMsOf } from "./parts.js";
import { StageDetail } from "./stage-detail.js";
import { StageTable } from "./stage-table.js";
import { TaskTimeline } from "./timeline.js";

const TITLES: Record<Diagnosis["kind"], string> = {
  "hot-key": "Hot key",
  spill: "Heavy spilling",
  "unsplittable-file": "Unsplittable file",
  recomputation: "Computed repeatedly",
  "idle-slots": "Idle slots",
};

export function Application({ id, stageId }: { id: string; stageId?: number }) {
  const [live, setLive] = useState(true);
  const { data: application, error } = useJson<ApplicationView>(`applications/${id}`, live);
  useEffect(() => {
    if (!application) return;
    setLive(application.state === "running");
    document.title = `${application.name} · Croupier`;
  }, [application]);
  if (!application) return error ? <p class="card note">{error.message}</p> : null;

  const { name, state, startedAtMs, stages, diagnoses } = application;
  const isRunning = state === "running";
  const chosen = stages.find((stage) => stage.id === stageId);
  const shown = chosen ?? mostTelling(application);
  return (
    <>
      <div class="title">
        <h1>{name}</h1>
        <Badge state={state} />
        <span class="note grow">
          <code>{id}</code> · started {new Date(startedAtMs).toLocaleString()}
        </span>
        {isRunning && <Cancel id={id} />}
      </div>
      <Figures figures={figuresOf(application)} />
      <Failures application={application} />
      {diagnoses.map(({ kind, message, advice, stageId }) => (
        <section key={kind} class="callout diagnosis">
          <h2>{TITLES[kind]}</h2>
          <p>{message}</p>
          <p class="note">
            {advice} {stageId !== undefined && <a href={`#/${id}/${stageId}`}>Show stage {stageId}</a>}
          </p>
        </section>
      ))}
      {shown && (
        <>
          <StageGraph id={id} stages={stages} shown={shown} />
          <TaskTimeline application={application} stageId={chosen?.id} />
          <StageDetail key={shown.id} application={application} stage={shown} />
          <StageTable id={id} stages={stages} shown={shown} />
        </>
      )}
    </>
  );
}

/** The stage to show until the reader picks one. */
function mostTelling({ stages, diagnoses }: ApplicationView): StageView | undefined {
  return (
    stages.findLast(({ state }) => state === "running" || state === "failed") ??
    stages.find(({ id }) => id === diagnoses[0]?.stageId) ??
    stages.toSorted((a, b) => b.wallMs - a.wallMs)[0]
  );
}

function figuresOf({ wallMs, stages, tasks, finishedTasks, executors, state }: ApplicationView) {
  const total = (of: (stage: StageView) => number) => stages.reduce((sum, stage) => sum + of(stage), 0);
  const slots = executors.reduce((sum, executor) => sum + executor.slots, 0);
  const leftMs = Math.max(0, ...stages.flatMap(({ progress }) => progress?.leftMs ?? []));
  return {
    Elapsed: formatDuration(wallMs),
    ...(state === "running"
      ? { "Left in this stage": leftMs > 0 ? formatDuration(leftMs) : "–" }
      : { "Slots kept busy": formatShare(Math.min(1, total(taskMsOf) / (slots * wallMs || 1))) }),
    Tasks: `${formatCount(finishedTasks)} / ${formatCount(tasks)}`,
    "Read from files": bytesOrDash(total((stage) => stage.inputBytes)),
    Shuffled: bytesOrDash(total((stage) => stage.shuffleWriteBytes)),
    Spilled: bytesOrDash(total((stage) => stage.spilledBytes)),
  };
}

function Cancel({ id }: { id: string }) {
  const [problem, setProblem] = useState("");
  const cancel = () => {
    if (confirm("Cancel this application?"))
      call(`applications/${id}/cancel`, "POST").catch((error) => setProblem(error.message));
  };
  return (
    <>
      <span role="alert">{problem}</span>
      <button type="button" class="danger" onClick={cancel}>
        Cancel
      </button>
    </>
  );
}

function Failures({ application }: { application: ApplicationView }) {
  const { id, state, error, sourceLine, failures, failedAttempts } = application;
  if (!error && failures.length === 0) return null;
  return (
    <section class={`callout ${state === "failed" ? "failure" : ""}`}>
      <h2>{state === "failed" ? "The job failed" : error ? "The job was stopped" : "Some tasks failed"}</h2>
      {error && <pre>{error}</pre>}
      {sourceLine && (
        <pre class="source">
          <b>{sourceLine.site}</b> {sourceLine.text}
        </pre>
      )}
      {failures.length > 0 && (
        <details>
          <summary>{counted(failedAttempts, "failed attempt")}</summary>
          {failures.map(({ stageId, partition, executorId, attempts, message }) => (
            <div key={`${stageId} ${message}`}>
              <p class="note">
                <a href={`#/${id}/${stageId}`}>Stage {stageId}</a>, {counted(attempts, "attempt")}, first at partition{" "}
                {partition} on <code>{executorId}</code>
              </p>
              <pre>{message}</pre>
            </div>
          ))}
        </details>
      )}
    </section>
  );
}
