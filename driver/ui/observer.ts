import { CroupierError } from "../../shared/errors.js";
import type { Security } from "../../shared/rpc/security.js";
import type { ApplicationRecord } from "../records/application-record.js";
import type { Coordinator } from "../server/coordinator.js";
import { describeApplication, describeBriefly, describeTasks } from "./describe.js";
import { saveRun } from "./history.js";
import { Metrics, pendingTasksOf } from "./metrics.js";
import { serveUi, type UiServer } from "./server.js";
import type { Source } from "./views.js";

export interface ObserverOptions {
  ui?: { address: string; security: Security };
  historyDir?: string;
  warn(message: string): void;
}

/** Shows a driver's applications and saves those that end. A driver has one only if asked, and it may outlive the driver. */
export class Observer {
  ui: UiServer | undefined;
  private readonly metrics = new Metrics();
  private readonly saving = new Set<Promise<unknown>>();

  constructor(private readonly options: ObserverOptions) {}

  async watch(coordinator: Coordinator): Promise<void> {
    const { ui } = this.options;
    if (ui) this.ui = await serveUi(ui.address, ui.security, liveSource(coordinator, this.metrics));
  }

  ended(record: ApplicationRecord): void {
    this.metrics.retire(record);
    const { historyDir, warn } = this.options;
    if (historyDir === undefined) return;
    const saved: Promise<unknown> = saveRun(historyDir, describeApplication(record), describeTasks(record))
      .catch((error) => warn(`Cannot save the run in ${historyDir}: ${error.message}`))
      .then(() => this.saving.delete(saved));
    this.saving.add(saved);
  }

  async close(): Promise<void> {
    this.ui?.close();
    await Promise.all(this.saving);
  }
}

function liveSource(coordinator: Coordinator, metrics: Metrics): Source {
  const { records, applications } = coordinator;
  return {
    cluster() {
      const status = coordinator.status();
      return { live: true, executors: status.executors, pendingTasks: pendingTasksOf(status) };
    },
    applications: async () => [...records.values()].map(describeBriefly).reverse(),
    async application(id) {
      const record = records.get(id);
      return record && describeApplication(record);
    },
    async tasks(id) {
      const record = records.get(id);
      return record ? describeTasks(record) : [];
    },
    async cancel(id) {
      const application = applications.get(id);
      if (application)
        await coordinator.end(application, new CroupierError("The application was cancelled from the web UI."));
      return application !== undefined;
    },
    metrics: () => metrics.scrape(records.values(), coordinator.status()),
  };
}
