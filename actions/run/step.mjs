// What the main step and the post step share.

/** The root module's folder. Each step starts in the job's workspace. */
export const folder = process.env["INPUT_WORKING-DIRECTORY"] || ".";

/** GitHub gives a JavaScript action a token for the job's caches, which Terraform must not get. */
export const environment = { ...process.env, ACTIONS_RUNTIME_TOKEN: undefined };
