// Written by `compartment integrate`, which also removes it. It hands the host's events to `compartment-hook`.
import { execFile } from "node:child_process";

const HOOK = {};

/** Returns the hook's reply. It never fails: a turn goes on without memory. */
function runHook(event, fields) {
  const { PYTHONPATH, PYTHONHOME, ...env } = process.env;
  return new Promise((resolve) => {
    const options = { env, timeout: 6000, windowsHide: true };
    const child = execFile(HOOK.command, [event, ...HOOK.args], options, (_error, output) => {
      try {
        const reply = JSON.parse(output);
        resolve({ notice: reply.systemMessage, ...reply.hookSpecificOutput });
      } catch {
        resolve({});
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(fields));
  }).catch(() => ({}));
}
