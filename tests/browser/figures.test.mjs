// The content of the figures, on the page and when exported.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { checkReport, exportFigure, findFigure, getFigureTitles, waitForText } from "./browser.mjs";
import { QUICK_OPTIONS, runPolicyfit, tempDirectory, writeScenario } from "./program.mjs";

const getSvgText = (page, title) => findFigure(page, title).locator(".chart svg").textContent();

/**
 * Runs on a log whose steering has the sign of `offset`, and returns the run directory. The log also has a timestamp,
 * a constant, noise and a sentinel.
 */
function runOnGeneratedLog() {
  const getWeylSample = (i, step) => (i * step) % 1;
  const rows = Array.from({ length: 1500 }, (_, i) => {
    const offset = 2 * getWeylSample(i, 0.618034) - 1;
    const range = i % 100 === 0 ? 9999 : getWeylSample(i, 0.414214);
    const throttle = 0.2 * Math.min(range, 1) + i / 5000 + 0.02 * getWeylSample(i, 0.732051);
    return [7, getWeylSample(i, 0.236068), 1.7e9 + i, range, offset, throttle, 20 * Math.sign(offset) + getWeylSample(i, 0.645751)];
  });
  writeFileSync(join(tempDirectory, "log.csv"), [["fixed", "noise", "time", "range", "offset", "throttle", "steering"], ...rows].map((row) => `${row}\n`).join(""));
  return runPolicyfit("log", "run", writeScenario("log", {
    demonstrations: { file: "log.csv", action: ["throttle", "steering"], observations: [1, 2, 3, 4, 5], density: { components: 2, max_steps: 1000 } },
    unit: ["%", "deg"],
    compare: [{ base: "m-projection", training: { steps: 500 } }],
    seeds: 1,
  }));
}

test("a log's report", async (t) => {
  await checkReport(runOnGeneratedLog(), async (page) => {
    const titles = await getFigureTitles(page);
    await t.test("gives every action its figures and its unit", async () => {
      assert.match(await getSvgText(page, "What each policy does: throttle"), /throttle \(%\)/);
      assert.match(await getSvgText(page, "What each policy does: steering"), /steering \(deg\)/);
      await waitForText(page.getByRole("table", { name: "Other actions" }), "switches");
    });
    await t.test("plots the most important observations, and no constant one", () => {
      assert.equal(titles.find((title) => title.startsWith("steering against")), "steering against offset");
      assert.ok(!titles.some((title) => title.endsWith("against fixed")));
    });
    await t.test("offsets timestamps and excludes sentinels from the axis range", async () => {
      assert.match(await getSvgText(page, "throttle against time"), /time − 1700000000/);
      assert.doesNotMatch(await getSvgText(page, "throttle against range"), /,000/);
      await waitForText(findFigure(page, "throttle against range"), "Left out for lying far from the rest");
    });
    await t.test("evaluates the policy on held-out rows", async () => {
      for (const title of ["Along held-out steps: steering", "Calibration: steering"]) assert.ok(titles.includes(title), title);
      assert.equal(await findFigure(page, "Training").locator('.mark-line path[stroke-dasharray="4,3"]').count(), 1);
    });
  });
});

test("a world's report", async (t) => {
  const directory = runPolicyfit("road", "run", "road", ...QUICK_OPTIONS, "--set", "demonstrations.density={components: 2, max_steps: 100}");
  await checkReport(directory, async (page) => {
    const topView = findFigure(page, "From above");
    await t.test("draws the rollouts from above", async () => {
      await waitForText(topView, /^demonstrations: \d/);
      assert.ok((await topView.locator(".mark-line path").count()) > 50);
    });
    await t.test("distinguishes first decisions from whole rollouts", async () => {
      await waitForText(findFigure(page, "What each policy does at the first decision"), "Percentages are the shares of these actions in the band.");
      await waitForText(page.locator("table"), /\(deg\), first decision/);
      assert.ok(!(await getFigureTitles(page)).includes("Action against x"));
    });
    await t.test("plays the rollouts", async () => {
      const getPathWidth = () => topView.locator(".mark-line path").last().evaluate((path) => path.getBBox().width);
      const fullWidth = await getPathWidth();
      await topView.getByRole("slider").fill("2");
      await waitForText(topView, "step 2");
      while ((await getPathWidth()) === fullWidth);
      assert.ok((await getPathWidth()) < fullWidth / 2);
      await topView.getByRole("button", { name: "Play" }).click();
      await waitForText(topView, /^step \d\d/);
    });
  });
});

test("an exported figure has its title, caption and sweep point, and uses the light theme", async () => {
  const directory = runPolicyfit("sweep", "run", "obstacle", ...QUICK_OPTIONS, "--set", "sweep={demonstrations.two_peaks.gap: [20, 32.5]}");
  await checkReport(directory, async (page) => {
    await page.emulateMedia({ colorScheme: "dark" });
    await page.locator("#points").getByRole("slider").press("End");
    const density = findFigure(page, "What each policy does");
    await density.locator('svg text[fill="#e7eaee"]').first().waitFor();
    assert.equal(await page.locator("html").evaluate((html) => getComputedStyle(html).backgroundColor), "rgb(20, 23, 28)");

    const { name, bytes } = await exportFigure(density, "SVG");
    assert.equal(name, "what-each-policy-does-gap-32.5.svg");
    const text = bytes.toString().replace(/<[^>]*>/g, " ").replace(/\s+/g, " ");
    for (const part of [/What each policy does/, /gap = 32\.5/, /[Dd]ashed/, /Percentages are/]) assert.match(text, part);
    assert.match(bytes.toString(), /<rect [^>]*fill="#ffffff"/);
    assert.doesNotMatch(bytes.toString(), /#e7eaee/);
  });
});
