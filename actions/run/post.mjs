// Removes the firewall rules that the main step left, before GitHub ends the job's processes.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { environment, folder } from "./step.mjs";

/** As long as a lease's watchdog waits for an interrupted Terraform. */
const WAIT_MS = 10 * 60 * 1000;
const POLL_MS = 500;

/**
 * @param {string[]} words
 * @param {import("node:child_process").StdioOptions} stdio
 */
function lease(words, stdio) {
  // A later step may have deleted the folder, and the rules must go all the same.
  const cwd = existsSync(folder) ? folder : ".";
  return spawnSync("tflatch", ["lease", ...words], { cwd, env: environment, stdio });
}

/**
 * The leases whose command is still running. Older ones belong to other jobs on this machine.
 * @param {number} since When the main step started, in milliseconds.
 * @returns {string[]}
 */
function runningLeases(since) {
  const { stdout } = lease(["list", "--format", "json"], "pipe");
  // If the list cannot be read, `lease reap` says why.
  if (!stdout?.length) return [];
  /** @type {{ leases: { id: string, status: string, opened: string }[] }} */
  const { leases } = JSON.parse(stdout.toString());
  const second = since - (since % 1000);
  return leases
    .filter(({ status, opened }) => status === "running" && Date.parse(opened) >= second)
    .map(({ id }) => id);
}

/**
 * Terraform needs its rules until it has saved its state, so `lease reap` leaves them alone.
 * @returns {Promise<string[]>} The leases that are still in use.
 */
async function waitForTerraform() {
  const { STATE_started: started, STATE_finished: finished } = process.env;
  if (!started || finished) return [];
  const since = Date.parse(started);
  const deadline = Date.now() + WAIT_MS;
  let waiting = runningLeases(since);
  if (waiting.length)
    console.log(`Waiting for the command of lease ${waiting.join(", ")} to stop.`);
  while (waiting.length && Date.now() < deadline) {
    await sleep(POLL_MS);
    waiting = runningLeases(since).filter((id) => waiting.includes(id));
  }
  return waiting;
}

const inUse = await waitForTerraform();
// This also waits for a lease that another process is closing.
const { error, status } = lease(["reap"], "inherit");
// If tflatch could not be built, the main step added no rule.
const isMissing = error && "code" in error && error.code === "ENOENT";
if (error && !isMissing) throw error;
for (const id of inUse) {
  console.log(`::error::lease ${id} is still in use; find its rules with \`tflatch lease audit\``);
}
process.exitCode = isMissing ? 0 : (status ?? 1) || Number(inUse.length > 0);
