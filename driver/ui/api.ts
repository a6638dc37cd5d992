import { timelineOf } from "./timeline.js";
import type { Source, TaskPage, TaskView } from "./views.js";

const PAGE_TASKS = 100;
const MOST_PAGE_TASKS = 10_000;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The answer to a request under /api, from a caller who has been let in. */
export async function answer(source: Source, method: string, { pathname, searchParams }: URL): Promise<unknown> {
  const [, id, part = ""] = /^\/api\/applications\/([^/]+)(\/\w+)?$/.exec(pathname) ?? [];
  const application = async () => (await source.application(id)) ?? fail(404, `There is no application ${id}.`);
  const tasks = async () => {
    const stageId = wholeNumber(searchParams, "stage");
    const all = await source.tasks(id);
    return stageId === undefined ? all : all.filter((task) => task.stageId === stageId);
  };
  switch (`${method} ${id ? `/api/applications/ID${part}` : pathname}`) {
    case "GET /api/cluster":
      return source.cluster();
    case "GET /api/executors":
      return source.cluster().executors;
    case "GET /api/applications":
      return source.applications();
    case "GET /api/applications/ID":
      return application();
    case "GET /api/applications/ID/stages":
      return (await application()).stages;
    case "GET /api/applications/ID/tasks":
      await application();
      return pageOf(await tasks(), searchParams);
    case "GET /api/applications/ID/timeline": {
      const { executors } = await application();
      return timelineOf(await tasks(), executors);
    }
    case "POST /api/applications/ID/cancel":
      await application();
      return (await source.cancel?.(id)) ? { cancelled: id } : fail(409, `Application ${id} has already ended.`);
    default:
      return fail(404, `There is no ${method} ${pathname}.`);
  }
}

function pageOf(tasks: TaskView[], query: URLSearchParams): TaskPage {
  const offset = wholeNumber(query, "offset") ?? 0;
  const limit = wholeNumber(query, "limit") ?? PAGE_TASKS;
  const order = query.get("order") ?? "launched";
  if (limit > MOST_PAGE_TASKS) fail(400, `limit must be at most ${MOST_PAGE_TASKS}.`);
  if (order !== "launched" && order !== "slowest") fail(400, "order must be launched or slowest.");
  const ordered = order === "slowest" ? tasks.toSorted((a, b) => b.durationMs - a.durationMs) : tasks;
  return { total: tasks.length, tasks: ordered.slice(offset, offset + limit) };
}

function wholeNumber(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  return /^\d+$/.test(text) ? Number(text) : fail(400, `${name} must be a whole number.`);
}

export function fail(status: number, message: string): never {
  throw new HttpError(status, message);
}
