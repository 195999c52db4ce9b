// Opens a report in the Firefox on PATH and saves a figure. Playwright drives only its own build of
// Firefox, so this uses WebDriver BiDi.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { requireBrowser, runPolicyfit, tempDirectory } from "./program.mjs";

const executable = requireBrowser("firefox-esr", "firefox");

/** Starts Firefox, which saves into `downloadDirectory`, and returns a function that sends it a command. */
async function startFirefox(context, downloadDirectory) {
  const profile = join(tempDirectory, "profile");
  mkdirSync(profile);
  const preferences = { "browser.download.folderList": 2, "browser.download.dir": downloadDirectory };
  writeFileSync(join(profile, "user.js"), Object.entries(preferences).map((pair) => `user_pref(${pair.map((item) => JSON.stringify(item))});\n`).join(""));
  const firefox = spawn(executable, ["--headless", "--profile", profile, "--remote-debugging-port", "0"], { stdio: ["ignore", "ignore", "pipe"] });
  context.after(() => firefox.kill("SIGKILL") && once(firefox, "exit"));

  let address;
  for await (const line of createInterface(firefox.stderr)) if ((address = line.match(/ws:\/\/\S+/)?.[0])) break;
  firefox.stderr.resume();
  const socket = new WebSocket(`${address}/session`);
  await once(socket, "open");
  return async (method, params) => {
    socket.send(JSON.stringify({ id: 1, method, params }));
    const reply = JSON.parse((await once(socket, "message"))[0].data);
    assert.equal(reply.type, "success", reply.message);
    return reply.result;
  };
}

async function waitUntil(predicate) {
  while (!(await predicate())) await sleep(100);
}

test("Firefox renders a report and exports its figures", { timeout: 120_000 }, async (t) => {
  const directory = runPolicyfit("obstacle", "run", "obstacle");
  const sendCommand = await startFirefox(t, directory);
  await sendCommand("session.new", { capabilities: {} });
  const { context } = await sendCommand("browsingContext.create", { type: "tab" });
  await sendCommand("browsingContext.navigate", { context, url: pathToFileURL(join(directory, "report.html")).href, wait: "complete" });
  const evaluateScript = async (expression) => (await sendCommand("script.evaluate", { expression, target: { context }, awaitPromise: true, userActivation: true })).result.value;

  await waitUntil(() => evaluateScript(`[...document.querySelectorAll(".chart")].every((chart) => chart.querySelector("svg .role-mark"))`));
  assert.match(await evaluateScript(`document.querySelector(".chart svg").textContent`), /m-projection/);

  async function exportFigure(format) {
    await evaluateScript(`document.querySelector('[title="Save as ${format}"]').click()`);
    const file = join(directory, `what-each-policy-does.${format.toLowerCase()}`);
    await waitUntil(() => existsSync(file) && readFileSync(file).length > 0);
    return readFileSync(file);
  }
  assert.match((await exportFigure("SVG")).toString(), /^<svg .*What each policy does.*<\/svg>$/s);
  assert.ok((await exportFigure("PNG")).readUInt32BE(16) > 2000, "the PNG must be over 2000 pixels wide");
});
