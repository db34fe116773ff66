// `fs/*`, on real files inside the run's scratch folder.

import { constants, readFile, realpath, writeFile } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ClientApp, RequestError } from "@agentclientprotocol/sdk";

const SLOW_READ_MS = 10_000;
const { O_CREAT, O_NOFOLLOW, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

export function handleFiles(app: ClientApp, dir: string): void {
  app
    .onRequest("fs/write_text_file", ({ params: { path, content } }) => {
      const flag = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;
      return inside(dir, path, (file) => writeFile(file, content, { flag }));
    })
    .onRequest("fs/read_text_file", async ({ params: { path, line, limit }, signal }) => {
      // The SDK answers -32800 for a handler that its signal interrupts.
      if (path.endsWith("slow.txt")) await sleep(SLOW_READ_MS, undefined, { signal });
      const bytes = await inside(dir, path, (file) =>
        readFile(file, { flag: O_RDONLY | O_NOFOLLOW }),
      );
      const lines = bytes.toString().split(/(?<=\n)/);
      const first = (line || 1) - 1;
      return { content: lines.slice(first, first + (limit ?? lines.length)).join("") };
    });
}

/** Uses a file whose folder lies in `dir`. The file itself must be opened with `O_NOFOLLOW`. */
async function inside<T>(dir: string, path: string, use: (file: string) => Promise<T>): Promise<T> {
  try {
    const file = join(await realpath(dirname(path)), basename(path));
    if (!file.startsWith(dir + sep)) {
      throw RequestError.invalidParams({ path }, "the path is outside the working directory");
    }
    return await use(file);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw missing ? RequestError.resourceNotFound(path) : error;
  }
}
