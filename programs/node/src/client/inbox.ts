// What the agent has sent on one connection.

import type * as acp from "@agentclientprotocol/sdk";
import { Arrivals } from "./arrivals.js";

export class Inbox extends Arrivals {
  // As the SDK handed them to our handlers.
  readonly updates: acp.SessionNotification[] = [];
  readonly permissionRequests: acp.RequestPermissionRequest[] = [];
  readonly completedElicitations: string[] = [];
  readonly notes: unknown[] = [];
  /** As they arrived: the SDK hides request ids, and responses that match no request. */
  readonly responses: acp.AnyResponse[] = [];

  observe(message: acp.AnyMessage): void {
    if (!("method" in message)) this.responses.push(message);
  }
}
