// The `[http]` lines on stderr, one for each request.

import { type IncomingMessage, ServerResponse } from "node:http";

const FIELDS = Object.entries({
  ct: "content-type",
  accept: "accept",
  conn: "acp-connection-id",
  sess: "acp-session-id",
  upgrade: "upgrade",
});

export function logRequest(request: IncomingMessage, status: number): void {
  const { method, url, httpVersion, headers } = request;
  const fields = FIELDS.map(([field, name]) => `${field}=${JSON.stringify(headers[name] ?? "")}`);
  console.error(`[http] ${method} ${url} HTTP/${httpVersion} -> ${status} ${fields.join(" ")}`);
}

/** Logs when the head is written, since an event stream may never finish. */
export class LoggedResponse<Request extends IncomingMessage> extends ServerResponse<Request> {
  override writeHead(status: number, ...rest: unknown[]): this {
    logRequest(this.req, status);
    return super.writeHead(status, ...(rest as []));
  }
}
