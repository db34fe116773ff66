// The server's data. `src/api.rs` and `src/driver` write it.

/**
 * One event, or the chunks of one text.
 * @typedef {object} Row
 * @property {number} seq
 * @property {number} last The `seq` of its last chunk.
 * @property {number} count
 * @property {number} seconds
 * @property {"client" | "agent" | null} from
 * @property {string} kind
 * @property {string} label
 * @property {string | null} id
 * @property {string} detail
 * @property {string | null} took
 * @property {number | null} partner The `seq` of its request, or of its response.
 * @property {boolean} isOpen
 * @property {number[]} findings Indexes in the state's list.
 */

/** @typedef {{total: number, from: number, rows: Row[], found: number | null}} Rows */

/**
 * @typedef {object} Whole
 * @property {Row} row
 * @property {number} conn
 * @property {string | null} session
 * @property {string} body
 * @property {string | null} text
 * @property {{number: number, count: number, previous: number | null, next: number | null}} chunk
 * @property {{name: string, text: string}[]} model
 */

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} status
 * @property {string} level
 * @property {string} side
 * @property {string} detail
 * @property {string | null} rule
 * @property {string | null} spec
 * @property {string | null} path
 * @property {number} count
 * @property {number | null} seq
 * @property {number[]} quotes
 */

/** @typedef {{value: unknown, name: string}} Choice */
/** @typedef {{id: unknown, name: string, value: unknown, choices: Choice[]}} Setting */
/** @typedef {{id: string, isRunning: boolean, modes: Setting | null, options: Setting[]}} Session */
/** @typedef {{seq: number, title: string, options: Choice[]}} Question */

/**
 * @typedef {object} Panel
 * @property {string} cwd
 * @property {"starting" | "ready" | "gone"} status
 * @property {string | null} problem
 * @property {boolean} canLoad
 * @property {boolean} canList
 * @property {string[]} logins
 * @property {Session[]} sessions The newest first.
 * @property {string[]} earlier
 * @property {Question[]} questions
 */

/**
 * @typedef {object} State
 * @property {number} revision
 * @property {number} generation
 * @property {string} title
 * @property {{heading: string, facts: {seq: number | null, text: string}[]}} happened
 * @property {Finding[]} findings
 * @property {string[]} sessions
 * @property {string[]} methods
 * @property {string[]} notes
 * @property {number} events
 * @property {boolean} isLive
 * @property {boolean} isRead
 * @property {boolean} isJudged
 * @property {Panel | null} drive
 */

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * @param {string} name
 * @param {Query} query
 */
function get(name, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return request(`${name}?${new URLSearchParams(given.map(([key, value]) => [key, `${value}`]))}`);
}

/**
 * Waits up to a second for a state that is newer than this revision.
 * @param {number | undefined} after
 * @returns {Promise<State>}
 */
export const getState = (after) => get("state", { after });

/**
 * @param {Query} query
 * @returns {Promise<Rows>}
 */
export const getRows = (query) => get("rows", query);

/**
 * @param {number} seq
 * @returns {Promise<Whole | null>}
 */
export const getEvent = (seq) => get("event", { seq });

/** @param {Record<string, unknown>} intent */
export function drive(intent) {
  const headers = { "content-type": "application/json" };
  return request("drive", { method: "POST", headers, body: JSON.stringify(intent) });
}
