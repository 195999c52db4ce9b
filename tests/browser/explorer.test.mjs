import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE_WIDTH, checkReport, exportFigure, findFigure, getFigureTitles, getReportMegabytes, waitForText } from "./browser.mjs";
import { runPolicyfit, writeScenario } from "./program.mjs";

const LANDSCAPE_TITLE = "Reverse KL over the policies";
const explorerDirectory = runPolicyfit("explorer", "exact", "explorer");

test("the explorer responds to its slider, its buttons and a click on a start", async () => {
  assert.ok(getReportMegabytes(explorerDirectory) < 8);
  await checkReport(explorerDirectory, async (page) => {
    const explorer = page.locator("#explorer");
    const finalPolicy = findFigure(page, "Where it ends");
    assert.doesNotMatch(await page.locator(".lead").first().textContent(), /\d/);
    assert.match(await page.locator("section", { hasText: "The whole sweep" }).textContent(), /At gap = 4\.824\d, 2 local optima appear\./);
    assert.deepEqual(await explorer.locator(".slider button").allTextContents(), ["3", "5", "6", "8"]);

    await explorer.getByRole("button", { name: "3", exact: true }).click();
    await waitForText(finalPolicy, "ends at a global optimum: mean 0.00, sd 1.71, KL 0.074");
    await explorer.getByRole("slider").press("ArrowRight");
    await waitForText(explorer.locator("output"), "gap = 3.1");
    await explorer.getByRole("button", { name: "8", exact: true }).click();
    await waitForText(finalPolicy, "ends at a global optimum: mean 4.00, sd 1.00, KL 0.693");

    async function clickStart(xFraction, yFraction) {
      const frame = findFigure(page, LANDSCAPE_TITLE).locator("svg .mark-rect.role-mark");
      const { width, height } = await frame.boundingBox();
      await frame.click({ position: { x: xFraction * width, y: yFraction * height } });
    }
    await clickStart(0.17, 0.8);
    await waitForText(finalPolicy, "ends at a global optimum: mean -4.00, sd 1.00");
    await clickStart(0.52, 0.12);
    await waitForText(finalPolicy, "ends at a local optimum: mean 0.00, sd 3.47, KL 1.871");
    assert.match((await exportFigure(finalPolicy, "SVG")).bytes.toString(), /local optimum/);
  });
  await checkReport(explorerDirectory, (page) => waitForText(page, "Branches of the optima"), PHONE_WIDTH);
});

test("on a phone the result is adjacent to the landscape, and the slider's track does not move", async () => {
  await checkReport(explorerDirectory, async (page) => {
    const landscape = findFigure(page, LANDSCAPE_TITLE);
    const [chart, result] = await Promise.all([landscape.locator(".chart").boundingBox(), landscape.getByRole("status").boundingBox()]);
    assert.ok(result.y + result.height - chart.y < 600);
    const slider = page.getByRole("slider");
    const getTrackBounds = async () => (({ x, width }) => [x, width])(await slider.boundingBox());
    const before = await getTrackBounds();
    await slider.press("ArrowRight");
    assert.deepEqual(await getTrackBounds(), before);
  }, PHONE_WIDTH);
  await checkReport(runPolicyfit("obstacle", "run", "obstacle"), async (page) => {
    const { x, width } = await page.locator("td", { hasText: /^1[89]\.\d%/ }).first().boundingBox();
    assert.ok(x + width < PHONE_WIDTH, "the collision rates must be visible without scrolling");
  }, PHONE_WIDTH);
});

test("each chart has an ARIA label, the descent's result is a live region, and Alt+Arrow is not intercepted", async () => {
  await checkReport(explorerDirectory, async (page) => {
    assert.deepEqual(await page.locator(".chart").evaluateAll((charts) => charts.map((chart) => chart.ariaLabel)), await getFigureTitles(page));
    const landscape = findFigure(page, LANDSCAPE_TITLE);
    const getResultText = () => landscape.getByRole("status").textContent();
    const before = await getResultText();
    await landscape.locator(".chart").press("Alt+ArrowUp");
    assert.equal(await getResultText(), before);
    await landscape.locator(".chart").press("ArrowUp");
    assert.notEqual(await getResultText(), before);
  });
});

test("the explorer responds to the entropy weight", async () => {
  await checkReport(runPolicyfit("entropy", "exact", "obstacle", "--set", "sweep={objective.entropy_weight: [1, 4]}"), async (page) => {
    await page.getByRole("slider").press("End");
    await waitForText(findFigure(page, "Where it ends"), /global optimum: mean 0\.0+, sd 20\.[78]/);
  });
});

test("a long sweep keeps its marks, drops those out of range, and states how many points it shows", async () => {
  const directory = runPolicyfit("long", "exact", "explorer", "--set", "sweep.demonstrations.two_peaks.gap.step=0.01", "--set", "marks=[3, 6, 50]");
  assert.ok(getReportMegabytes(directory) < 8);
  await checkReport(directory, async (page) => {
    assert.deepEqual(await page.locator(".slider button").allTextContents(), ["3", "6"]);
    await waitForText(page, /holds \d+ of the 601 points/);
  });
});

test("each of two swept keys has its own slider", async () => {
  const sweep = "sweep={demonstrations.two_peaks.gap: {from: 3, to: 8, step: 0.1}, objective.entropy_weight: [0.5, 1]}";
  await checkReport(runPolicyfit("two keys", "exact", "two-peaks", "--set", sweep), async (page) => {
    await waitForText(page, "between gap = 5.6 and 5.7, at entropy_weight = 1");
    await waitForText(page, "There are also jumps at 15 steps of entropy_weight.");
    for (const slider of await page.getByRole("slider").all()) await slider.press("End");
    assert.deepEqual(await page.locator(".slider output").allTextContents(), ["gap = 8", "entropy_weight = 1"]);
  });
});

test("a narrow optimum keeps its digits and gets a close-up", async () => {
  const mixture = [{ weight: 0.3, mean: -30, sd: 6 }, { weight: 0.7, mean: 2, sd: 0.03 }];
  await checkReport(runPolicyfit("narrow", "exact", writeScenario("narrow", { demonstrations: { mixture } })), async (page) => {
    assert.match(await page.locator(".lead").first().textContent(), /sd 0\.030?\b/);
    assert.ok((await getFigureTitles(page)).includes(`${LANDSCAPE_TITLE}, close up`));
  });
});
