// Child processes: agents on stdio, and terminals. None outlives the client.

import {
  type ChildProcessWithoutNullStreams,
  type SpawnOptionsWithoutStdio,
  spawn,
} from "node:child_process";

const running = new Set<ChildProcessWithoutNullStreams>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

export interface Exit {
  exitCode: number | null;
  signal: string | null;
}

export interface Child {
  process: ChildProcessWithoutNullStreams;
  /** Settles once the process has exited and its output has been read. */
  ended: Promise<Exit>;
}

/** How long output may trail an exit. Longer, and a grandchild is holding the pipe open. */
const DRAIN_MS = 500;

export function startChild(
  command: string,
  args: string[],
  options?: SpawnOptionsWithoutStdio,
): Promise<Child> {
  const child = spawn(command, args, options);
  running.add(child);
  const ended = new Promise<Exit>((resolve) => {
    const end = (exitCode: number | null, signal: string | null): void => {
      running.delete(child);
      resolve({ exitCode, signal });
    };
    child.on("close", end).on("exit", (...exit) => setTimeout(end, DRAIN_MS, ...exit));
  });
  return new Promise((resolve, reject) => {
    child.on("spawn", () => resolve({ process: child, ended })).on("error", reject);
  });
}
