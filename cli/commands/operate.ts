import { type ClusterStatus, DriverClient } from "../../proto/generated/driver.js";
import { type Call, callOnce } from "../../shared/rpc/client.js";
import { formatTable } from "../../shared/table.js";
import { printable } from "../../shared/terminal.js";
import { reachableLink } from "../../shared/ui-link.js";
import { loadSecurity, type SecurityFlags } from "../credentials.js";

interface OperatorFlags extends SecurityFlags {
  driver: string;
  json?: boolean;
}

const ask = <T>(flags: OperatorFlags, call: Call<DriverClient, T>) =>
  callOnce(DriverClient, flags.driver, loadSecurity(flags, flags.driver), "driver", call);

export async function status(flags: OperatorFlags): Promise<string> {
  const cluster = await ask<ClusterStatus>(flags, (driver, ...rest) => driver.getStatus({}, ...rest));
  cluster.uiLink &&= reachableLink(cluster.uiLink, flags.driver);
  if (flags.json) return JSON.stringify(cluster);
  const executors = cluster.executors.map(({ executorId, address, state, slots, runningTasks }) => ({
    executor: executorId,
    address,
    state,
    slots,
    running: runningTasks,
  }));
  const applications = cluster.applications.map(({ applicationId, name, startedAtMs, runningTasks, pendingTasks }) => ({
    application: applicationId,
    job: name,
    started: new Date(startedAtMs),
    running: runningTasks,
    pending: pendingTasks,
  }));
  return [
    executors.length > 0 ? await formatTable(executors) : "No executors.",
    applications.length > 0 ? await formatTable(applications) : "No applications.",
    ...(cluster.uiLink ? [`UI: ${printable(cluster.uiLink)}`] : []),
  ].join("\n");
}

export async function cancel(applicationId: string, flags: OperatorFlags): Promise<string> {
  await ask(flags, (driver, ...rest) => driver.cancel({ applicationId }, ...rest));
  return flags.json ? JSON.stringify({ cancelled: applicationId }) : `Cancelled ${printable(applicationId)}.`;
}

export async function drain(executorId: string, flags: OperatorFlags): Promise<string> {
  await ask(flags, (driver, ...rest) => driver.drain({ executorId }, ...rest));
  if (flags.json) return JSON.stringify({ draining: executorId });
  return `Draining ${printable(executorId)}. It exits once no job needs it.`;
}
