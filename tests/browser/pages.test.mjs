import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { PHONE_WIDTH, checkReport, exportFigure, findFigure, getFigureTitles, getReportMegabytes, waitForText } from "./browser.mjs";
import { QUICK_OPTIONS, runPolicyfit, tempDirectory, writeScenario } from "./program.mjs";

test("the obstacle's report states its result and exports its figures", async () => {
  const directory = runPolicyfit("obstacle", "run", "obstacle");
  assert.ok(getReportMegabytes(directory) < 3);
  await checkReport(directory, async (page) => {
    assert.match(await page.locator(".lead").first().textContent(), /^The collision rate is 1[89]\.\d% for m-projection, 0\.1\d% for e-projection/);
    assert.deepEqual((await getFigureTitles(page)).slice(0, 3), ["What each policy does", "Collision rate", "Training"]);
    await waitForText(findFigure(page, "Collision rate"), /^0\.1%$/);

    const svg = await exportFigure(findFigure(page, "What each policy does"), "SVG");
    assert.equal(svg.name, "what-each-policy-does.svg");
    assert.match(svg.bytes.toString(), /^<svg .*m-projection.*<\/svg>$/s);
    const png = await exportFigure(findFigure(page, "Collision rate"), "PNG");
    assert.equal(png.bytes.toString("latin1", 1, 4), "PNG");
    assert.ok(png.bytes.readUInt32BE(16) > 2000, "the PNG must be over 2000 pixels wide");
  });
  await checkReport(directory, async (page) => assert.ok(await findFigure(page, "Training").isVisible()), PHONE_WIDTH);
});

test("a track's width is drawn to scale", async () => {
  const settings = ["compare=mse", "world.rollouts=20", "demonstrations.density={components: 1, max_steps: 25}"];
  const directory = runPolicyfit("circuit", "run", "circuit", ...QUICK_OPTIONS, ...settings.flatMap((setting) => ["--set", setting]));
  await checkReport(directory, async (page) => {
    const track = findFigure(page, "From above").locator(".mark-line path").first();
    const widthRatio = await track.evaluate((path) => path.getAttribute("stroke-width") / path.getBBox().width);
    assert.ok(Math.abs(widthRatio - 10 / 108) < 0.002, `${widthRatio}`);
  });
});

test("a logarithmic sweep renders although some points failed", async () => {
  const directory = runPolicyfit("failed", "run", "obstacle", ...QUICK_OPTIONS, "--set", "sweep={training.learning_rate: [0.001, 0.01, 1e9]}");
  await checkReport(directory, async (page) => {
    await waitForText(page.locator(".warnings").first(), "m-projection: 2 of 6 seeds failed");
    await page.locator("#points").getByRole("slider").press("End");
    await waitForText(page.locator("#points table"), "failed");
  });
});

test("user text is escaped in the page and the CSV", async () => {
  const names = ["</script>", "a.b[0]", "=1+1", "조향각"];
  const title = `${names.join(" ")} <img src=x onerror=alert(1)> $title "\\`;
  const rows = Array.from({ length: 200 }, (_, i) => [i % 7, i % 11, i % 13, (i % 2 ? 20 : -20) + (i % 9)]);
  writeFileSync(join(tempDirectory, "log.csv"), [names, ...rows].map((row) => `${row}\n`).join(""));
  const sweptKeys = names.map((name) => `compare.${name}.training.steps`);
  const scenario = writeScenario("special-characters", {
    title,
    unit: "</script>",
    demonstrations: { file: "log.csv", action: names[3], observations: [1, 2, 3], density: { components: [2], max_steps: 50 } },
    collision: { between: [-5, 5] },
    compare: [...names, "constructor"].map((name) => ({ name, base: "m-projection", training: { steps: 20 } })),
    seeds: 1,
    sweep: Object.fromEntries(sweptKeys.map((key, i) => [key, i < 2 ? [20, 30] : [20]])),
  });
  const directory = runPolicyfit("special-characters", "run", scenario);

  await checkReport(directory, async (page) => {
    assert.equal(await page.title(), title);
    assert.equal(await page.locator("h1").textContent(), title);
    assert.equal(await page.locator("img").count(), 0);
    const tables = (await page.locator("table").allTextContents()).join();
    const sweepFigure = await findFigure(page, "The policy's sd").locator("svg").textContent();
    for (const name of names) {
      assert.ok(tables.includes(name), name);
      assert.ok(sweepFigure.includes(name), name);
    }
    assert.ok(sweepFigure.includes("조향각 (</script>)"));
    assert.ok((await page.locator(".phrases").first().textContent()).includes(sweptKeys[0]));
    for (const name of names.slice(0, 3)) await waitForText(findFigure(page, `Action against ${name}`).locator("svg"), name);
    assert.ok((await exportFigure(findFigure(page, "Action against </script>"), "SVG")).bytes.includes("&lt;/script&gt;"));

    for (const slider of await page.locator("#points").getByRole("slider").all()) await slider.press("End");
    assert.deepEqual((await page.locator("#points .slider output").allTextContents()).map((text) => text.slice(-2)), ["30", "30", "20", "20"]);
  });

  for (const file of ["results.csv", "curves.csv"]) {
    const cells = readFileSync(join(directory, file), "utf8").split(/[,\n]/).map((cell) => cell.replace(/^"|"$/g, ""));
    for (const text of [...sweptKeys, "</script>", "a.b[0]", "'=1+1", "조향각"]) assert.ok(cells.includes(text), text);
    assert.deepEqual(cells.filter((cell) => cell.startsWith("=")), []);
  }
});
