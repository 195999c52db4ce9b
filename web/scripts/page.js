// Assembles the page.

/** In a sweep the order is warnings, charts, tables, since the curves are the main result. Otherwise the tables come first. */
function createSummarySection({ summary, swept }) {
  const { node: figures, showCharts } = createFigureGrid();
  showCharts(summary.charts, summary.heading);
  const parts = swept
    ? [createList("warnings", summary.warnings), figures, ...createSectionTables({ ...summary, warnings: [] })]
    : [...createSectionTables(summary), figures];
  return createElement("section", { id: "summary" }, createSectionText(summary), parts);
}

function createReproductionSection({ command, scenario }) {
  return createElement("section", { id: "reproduce" },
    createElement("h2", {}, "Reproduce it"),
    command && createElement("pre", {}, command),
    createElement("details", {}, createElement("summary", {}, "The scenario, with every default written out"), createElement("pre", {}, scenario)),
  );
}

function createExplorerHint() {
  return createElement("section", {},
    createElement("h2", {}, "Explore the optima"),
    createElement("p", {}, "For the landscape of the objective with every local optimum, run this in the report's directory:"),
    createElement("pre", {}, "policyfit exact resolved.yaml --out explorer"),
  );
}

document.title = content.title;
document.querySelector("main").append(
  createElement("div", {},
    createElement("h1", {}, content.title),
    createSummarySection(content),
    content.points && createPointsSection(content.points),
    content.explorer && createExplorerSection(content.explorer),
    content.offersExplorer && createExplorerHint(),
    content.overview && createElement("section", {}, createElement("h2", {}, content.overview.heading), createSectionTables(content.overview)),
    createReproductionSection(content),
  ),
);
