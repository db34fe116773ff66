// Command lines. Bad usage ends the program with exit code 2.

import { parseArgs } from "node:util";
import { describe } from "./output.js";

export class Flags<Name extends string> {
  readonly #usage: string;
  readonly #values: Record<string, string | undefined>;

  constructor(usage: string, names: Name[]) {
    this.#usage = usage;
    const options = Object.fromEntries(names.map((name) => [name, { type: "string" as const }]));
    try {
      this.#values = parseArgs({ options }).values;
    } catch (error) {
      this.refuse(describe(error));
    }
  }

  refuse(problem: string): never {
    console.error(`${problem}\nusage: ${this.#usage}`);
    process.exit(2);
  }

  required(name: Name): string {
    return this.#values[name] ?? this.refuse(`--${name} is missing`);
  }

  choice<Choice extends string>(name: Name, choices: Choice[], fallback?: Choice): Choice {
    const value = this.#values[name] ?? fallback ?? this.required(name);
    return (
      choices.find((choice) => choice === value) ??
      this.refuse(`--${name} must be one of ${choices.join(", ")}, not "${value}"`)
    );
  }

  port(name: Name): number {
    const value = this.required(name);
    if (/^\d+$/.test(value) && Number(value) <= 65535) return Number(value);
    return this.refuse(`--${name} must be a number from 0 to 65535, not "${value}"`);
  }
}

/** The port of an agent that has no stdio. One server offers both of its transports. */
export function serverPort(): number {
  const flags = new Flags("agent.sh --transport http|ws --port PORT", ["transport", "port"]);
  flags.choice("transport", ["http", "ws"]);
  return flags.port("port");
}
