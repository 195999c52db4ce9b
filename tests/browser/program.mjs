// Runs the program named by POLICYFIT, in a temporary directory that is removed after the tests.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

const SKIP_EXIT_CODE = 77;

export const QUICK_OPTIONS = ["--set", "seeds=2", "--set", "training.steps=60"];

export const tempDirectory = mkdtempSync(join(tmpdir(), "policyfit-"));
process.on("exit", () => rmSync(tempDirectory, { recursive: true, maxRetries: 5 }));

/** The path of the first executable on PATH with one of `names`. If there is none, exits with SKIP_EXIT_CODE. */
export function requireBrowser(...names) {
  const path = process.env.PATH.split(delimiter).flatMap((directory) => names.map((name) => join(directory, name))).find(existsSync);
  if (!path) {
    console.log(`SKIPPED: this test needs ${names[0]} on PATH (apt-get install ${names[0]}).`);
    process.exit(SKIP_EXIT_CODE);
  }
  return path;
}

/** Runs the program with `--out` set to a new directory, and returns that directory. */
export function runPolicyfit(name, ...args) {
  const directory = join(tempDirectory, name);
  execFileSync(process.env.POLICYFIT, [...args, "--out", directory], { stdio: ["ignore", "ignore", "pipe"] });
  return directory;
}

export function writeScenario(name, scenario) {
  const file = join(tempDirectory, `${name}.yaml`);
  writeFileSync(file, JSON.stringify(scenario));
  return file;
}
