#!/usr/bin/env node
// Runs the binary from this platform's package, which npm installs as an optional dependency.
"use strict";

const { spawn } = require("node:child_process");
const { signals } = require("node:os").constants;

const PACKAGE = `@mcp-usage/${process.platform}-${process.arch}`;
const BINARY = process.platform === "win32" ? "mcp-usage.exe" : "mcp-usage";
const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"].filter((name) => name in signals);

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function findBinary() {
  try {
    return require.resolve(`${PACKAGE}/${BINARY}`);
  } catch {
    const isBuilt = PACKAGE in require("./package.json").optionalDependencies;
    return fail(
      isBuilt
        ? `${PACKAGE} is not installed; install mcp-usage again with its optional dependencies (on Linux, it needs glibc)`
        : `there is no binary for ${process.platform} on ${process.arch}; build one with \`cargo install mcp-usage\``,
    );
  }
}

const binary = findBinary();
// Listen first, so that no signal can end this process and leave the child running.
for (const signal of FORWARDED) process.on(signal, () => child.kill(signal));
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  process.exitCode = code ?? 128 + signals[signal];
  // Die of the same signal, so that a shell's loop stops at Ctrl-C.
  if (FORWARDED.includes(signal)) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
