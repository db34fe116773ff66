// The v2 client. It is loaded on demand, since older SDK versions lack v2.

import { handshake } from "./steps/handshake.js";
import { prompts } from "./steps/prompts.js";
import { sessions } from "./steps/sessions.js";
import { updates } from "./steps/updates.js";
import { work } from "./steps/work.js";

export { Run } from "./run.js";

export const STEPS = new Map(
  [handshake, sessions, prompts, work, updates].flatMap((group) => Object.entries(group)),
);
