// The steps that each mode knows, by id.

import type { Step, Steps } from "../run.js";
import { cancellation } from "./cancellation.js";
import { clientMethods } from "./client-methods.js";
import { config } from "./config.js";
import { enums } from "./enums.js";
import { extensions } from "./extensions.js";
import { handshake } from "./handshake.js";
import { raw } from "./raw.js";
import { sessions } from "./sessions.js";
import { transports } from "./transports.js";
import { updates } from "./updates.js";

export const CATALOGUE_STEPS = byId(
  handshake,
  sessions,
  updates,
  enums,
  config,
  clientMethods,
  cancellation,
  extensions,
  transports,
);

export const RAW_STEPS = byId(raw);

function byId(...groups: Steps[]): Map<string, Step> {
  return new Map(groups.flatMap((group) => Object.entries(group)));
}
