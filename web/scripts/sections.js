// Renders the sections that src/report/page/page.cpp writes: sentences, tables and figures.

/** Merges adjacent columns with the same `group` heading into {group, span}. */
function groupColumns(columns) {
  const groups = [];
  for (const { group, span } of columns) {
    if (groups.at(-1)?.group === group) groups.at(-1).span += span;
    else groups.push({ group, span });
  }
  return groups;
}

/** Reorders the columns so that a phone shows the headline ones without scrolling. */
function moveHeadlineColumnsFirst({ columns, rows, ...rest }) {
  const isInHeadlineGroup = ({ group, headline }) => headline || (group !== "" && columns.some((other) => other.group === group && other.headline));
  const order = [...columns.keys()].sort((a, b) => isInHeadlineGroup(columns[b]) - isInHeadlineGroup(columns[a]));
  return { ...rest, columns: order.map((i) => columns[i]), rows: rows.map((row) => ({ ...row, cells: order.map((i) => row.cells[i]) })) };
}

function createTable(tableData) {
  const { title, corner, columns: orderedColumns, rows } = moveHeadlineColumnsFirst(tableData);
  // Spreads go in a separate column, so that the values align.
  const columns = orderedColumns.map((column, i) => ({ ...column, span: rows.some((row) => row.cells[i][1]) ? 2 : 1 }));
  const groups = groupColumns(columns).map(({ group, span }) =>
    createElement("th", { className: "group", colSpan: span }, group && createElement("div", {}, group)),
  );
  const headings = columns.flatMap(({ heading, span }) => [createElement("th", { scope: "col" }, heading), span > 1 && createElement("th")]);
  const createRow = ({ label, role, colour, cells }) =>
    createElement("tr", { className: role },
      createElement("th", { className: "label", scope: "row" }, colour && createElement("span", { className: "swatch", style: `--light: ${colour}; --dark: ${getDarkColour(colour)}` }), label),
      cells.flatMap(([text, spread], i) => [
        createElement("td", { className: columns[i].headline ? "headline" : "" }, text.replace(/^-(?=\d)/, "−")),
        columns[i].span > 1 && createElement("td", { className: "spread" }, spread),
      ]),
    );
  const head = createElement("thead", {},
    createElement("tr", {}, createElement("th", { className: "label" }), groups),
    createElement("tr", {}, createElement("th", { className: "label" }, corner), headings),
  );
  const table = createElement("table", { style: `min-width: min(100%, ${16 + 8 * columns.length}em)` }, title && createElement("caption", {}, title), head, createElement("tbody", {}, rows.map(createRow)));
  return createElement("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: title || "Table" }, table);
}

function createSectionText(section) {
  // Each word is an inline block, which prevents a line break inside "e-projection".
  const words = section.lead.split(/( )/).map((word) => (word === " " ? word : createElement("span", {}, word)));
  return [section.lead && createElement("p", { className: "lead" }, words), createList("phrases", section.phrases)];
}

function createSectionTables(section) {
  return [...section.tables.map(createTable), createList("warnings", section.warnings), createList("legend", section.legend)];
}

/** A grid of figures. `showCharts` reuses the nodes if the layout is unchanged. Each named group is collapsible. */
function createFigureGrid() {
  const node = createElement("div", { className: "figures" });
  const figures = [];
  let layout = null;
  function showCharts(charts, point) {
    const labelledCharts = charts.map((chart) => ({ ...chart, point }));
    const newLayout = JSON.stringify(charts.map((chart) => chart.group ?? ""));
    if (newLayout === layout) {
      labelledCharts.forEach((chart, i) => figures[i].showChart(chart));
      return;
    }
    layout = newLayout;
    figures.splice(0, Infinity, ...labelledCharts.map(createFigure));
    const getGroupNodes = (name) => figures.filter((_, i) => (charts[i].group ?? "") === name).map((figure) => figure.node);
    const groups = [...new Set(charts.map((chart) => chart.group).filter(Boolean))];
    node.replaceChildren(
      ...getGroupNodes(""),
      ...groups.map((name) => createElement("details", {}, createElement("summary", {}, `The figures of ${name}`), createElement("div", { className: "figures" }, getGroupNodes(name)))),
    );
  }
  return { node, figures, showCharts };
}

/** The section that shows the sweep point selected by the sliders. */
function createPointsSection({ sections, sliders, note }) {
  const tables = createElement("div");
  const grid = createFigureGrid();
  function showPoint(index) {
    const section = sections[index];
    tables.replaceChildren(createElement("div", {}, createSectionText(section), createSectionTables(section)));
    grid.showCharts(section.charts, section.heading);
  }
  showPoint(0);
  return createElement("section", { id: "points" },
    createElement("h2", {}, "One point at a time"),
    note && createElement("p", { className: "muted" }, note),
    createSliders(sliders, 0, [], showPoint),
    tables,
    grid.node,
  );
}
