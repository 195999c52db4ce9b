// Fills in the Vega-Lite specs of web/charts. All values are precomputed; this file only does layout.

const content = JSON.parse(document.getElementById("content").textContent);
const AXIS_MARGIN = 70;
const PANEL_GAP = 22;
const MIN_PANEL_WIDTH = 270;

/** Vega groups data in plain objects, so a space is appended to a name in Object.prototype, such as "constructor". */
function escapePrototypeKey(_, value) {
  return typeof value === "string" && value in Object.prototype ? `${value} ` : value;
}

/** A copy of `spec` with each "$name" replaced by `values[name]`. A placeholder without a value is omitted. */
function fillTemplate(spec, values) {
  const substitutePlaceholder = (_, value) => (typeof value === "string" && value.startsWith("$") ? values[value.slice(1)] : value);
  return JSON.parse(JSON.stringify(JSON.parse(JSON.stringify(spec), substitutePlaceholder), escapePrototypeKey));
}

/** The column count that minimises the number of rows and fills them most evenly. */
function computePanelColumnCount(panelCount, width, minPanelWidth = MIN_PANEL_WIDTH) {
  const maxColumnCount = Math.max(1, Math.floor(width / minPanelWidth));
  return Math.ceil(panelCount / Math.ceil(panelCount / maxColumnCount));
}

/** In character cells; an East Asian character takes two. */
function getDisplayWidth(text) {
  return text.length + (text.match(/[\u2e80-\ud7af]/g)?.length ?? 0);
}

function computeLegendColumnCount(names, width) {
  const widths = names.map((name) => 40 + 6.6 * getDisplayWidth(name));
  if (widths.reduce((sum, entryWidth) => sum + entryWidth, 0) < width) return names.length;
  return Math.max(1, Math.floor(width / Math.max(...widths)));
}

/** The chart's Vega spec for a figure `width` pixels wide. `heading` is a Vega title above all panels. */
function compileChartSpec(sourceChart, width, { isDark = false, heading, currentStep } = {}) {
  const applyTheme = (value, isColour = () => true) => (isDark ? applyDarkTheme(value, isColour) : value);
  const chart = applyTheme(sourceChart, (key) => /^colours?$/.test(key));
  const panels = chart.panels.length > 0 ? chart.panels : [{}];
  const { usermeta = {}, ...spec } = applyTheme(content.specs[chart.spec]);
  const columnCount = computePanelColumnCount(panels.length, width, usermeta.leastPanelWidth);
  const axisMargin = usermeta.axisRoom ?? AXIS_MARGIN;
  const panelWidth = Math.floor((width - PANEL_GAP * (columnCount - 1)) / columnCount) - axisMargin;
  const { aspect, height: fixedHeight } = { ...usermeta, ...chart.values };
  const height = fixedHeight ?? Math.round(aspect ? panelWidth * aspect : Math.min(320, Math.max(170, 0.6 * panelWidth)));
  const sharedValues = { legend: {}, ...chart.values, now: currentStep, width: panelWidth, height, widthSquared: panelWidth ** 2 };
  const units = panels.map((panel) => ({ width: panelWidth, height, ...fillTemplate(spec, { ...sharedValues, ...panel }) }));
  const config = fillTemplate(applyTheme(content.specs.theme), {
    legendColumns: computeLegendColumnCount(chart.values.names ?? [], panelWidth * columnCount),
    textLimit: panelWidth * columnCount,
    titleLimit: panelWidth + axisMargin / 2,
  });
  const layoutSpec = units.length === 1 ? units[0] : { concat: units, columns: columnCount, spacing: PANEL_GAP, resolve: usermeta.resolve ?? {} };
  const compiled = vegaLite.compile({ ...layoutSpec, params: fillTemplate(usermeta.params ?? [], sharedValues), config }).spec;
  // `heading` replaces the title of a single panel, so that title is appended to it.
  if (heading) compiled.title = { ...heading, text: [heading.text, compiled.title?.text].filter(Boolean).flat() };
  // Vega-Lite has no contours, so `usermeta.underlay` holds raw Vega data, scales, legends and marks to prepend.
  for (const [part, items] of Object.entries(fillTemplate(usermeta.underlay ?? {}, sharedValues))) {
    compiled[part] = [...items, ...(compiled[part] ?? [])];
  }
  return compiled;
}
