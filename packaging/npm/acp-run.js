#!/usr/bin/env node
// The command of the registry's `acp-run`. It starts the binary from this platform's package.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");

/** @returns {string} */
function findBinary() {
  const name = `acp-run-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/acp-run${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(`error: ${name} is not installed. It is an optional dependency of acp-run.`);
    process.exit(2);
  }
}

const binary = findBinary();
const args = process.argv.slice(2);
// Node.js 22.15 and later can become the binary.
if (process.execve && process.platform !== "win32") {
  process.execve(binary, [binary, ...args], process.env);
}

const child = spawn(binary, args, { stdio: "inherit" });
// A terminal signals the binary too, and a second signal would cut its clean-up short.
const hasTerminal = [0, 1, 2].some(isatty);
for (const signal of /** @type {const} */ (["SIGHUP", "SIGINT", "SIGTERM"])) {
  const isShared = process.platform === "win32" || (hasTerminal && signal !== "SIGTERM");
  process.on(signal, () => isShared || child.kill(signal));
}
child.on("error", (error) => {
  console.error(`error: cannot start ${binary}: ${error.message}`);
  process.exit(2);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
