// Runs the command under `tflatch run`, and notes for the post step whether tflatch finished.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { environment, folder } from "./step.mjs";

/**
 * The post step gets this as the variable `STATE_name`.
 * @param {string} name
 * @param {string} value
 */
function saveState(name, value) {
  appendFileSync(process.env.GITHUB_STATE ?? "", `${name}=${value}\n`);
}

// On Windows, the console itself interrupts every process of the step.
const forwardsSignals = process.platform !== "win32";

// GitHub follows SIGINT with SIGTERM, and a second signal would make Terraform abort without
// saving its state. When GitHub then kills this process, tflatch carries on.
let interrupted = false;
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => {
    if (forwardsSignals && !interrupted) tflatch.kill(signal);
    interrupted = true;
  });
}

saveState("started", new Date().toISOString());
const tflatch = spawn("bash", [join(import.meta.dirname, "run.sh")], {
  cwd: folder,
  env: {
    ...environment,
    GITHUB_ACTION_PATH: import.meta.dirname,
    COMMAND: process.env.INPUT_COMMAND ?? "",
    FLAGS: process.env.INPUT_FLAGS ?? "",
  },
  stdio: "inherit",
  // Out of this process group, so that a signal to the group does not reach it a second time.
  detached: forwardsSignals,
});
tflatch.on("error", (error) => {
  console.log(
    `::error::cannot start bash in ${folder} (${error.message}); check working-directory`,
  );
  process.exitCode = 1;
});
tflatch.on("exit", (code, signal) => {
  if (!signal) saveState("finished", "true");
  process.exitCode = signal ? 128 + constants.signals[signal] : code;
});
