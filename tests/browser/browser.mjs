// Opens the program's pages from disk in headless Chromium, driven by the playwright-core package in
// the directory PLAYWRIGHT.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

import { requireBrowser } from "./program.mjs";

const executablePath = requireBrowser("chromium", "chromium-browser");
const { chromium } = createRequire(import.meta.url)(process.env.PLAYWRIGHT);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

export const PHONE_WIDTH = 390;

export const getFigureTitles = (page) => page.locator("figure h3").allTextContents();
export const getReportMegabytes = (directory) => statSync(join(directory, "report.html")).size / 1e6;

/** Waits until an element inside `locator` matches `text`. */
export const waitForText = (locator, text) => locator.getByText(text).first().waitFor({ timeout: 10_000 });

/**
 * Opens report.html in `directory`, waits for its figures and calls `checkPage` with the page. Fails on any
 * console message, uncaught error or network request, and if the page is wider than `width`.
 */
export async function checkReport(directory, checkPage, width = 1200) {
  const url = pathToFileURL(join(directory, "report.html")).href;
  const page = await browser.newPage({ viewport: { width, height: 900 } });
  const errors = [];
  page.on("console", (message) => errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("request", (request) => request.url() === url || request.url().startsWith("blob:") || errors.push(request.url()));
  try {
    await page.goto(url);
    await page.waitForFunction(() => {
      const charts = [...document.querySelectorAll(".chart")].filter((chart) => chart.checkVisibility());
      return charts.length > 0 && charts.every((chart) => chart.querySelector("svg .role-mark"));
    }, null, { timeout: 20_000 });
    await checkPage(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  } finally {
    await page.close();
    assert.deepEqual(errors, []);
  }
}

/** The first figure with this title. */
export function findFigure(page, title) {
  return page.locator("figure", { has: page.getByRole("heading", { name: title, exact: true }) }).first();
}

/** Clicks a figure's SVG or PNG button, and returns the file's name and bytes. */
export async function exportFigure(figureLocator, format) {
  const [download] = await Promise.all([
    figureLocator.page().waitForEvent("download"),
    figureLocator.getByRole("button", { name: format }).click(),
  ]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}
