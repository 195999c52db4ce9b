// The explorer: selects which precomputed frame and descent to show. src/exact/landscape.hpp describes
// the data, and the texts come from src/report/page/explorer.cpp.

function getOptimumName(explorer, optimum) {
  return explorer.names[optimum.global ? 1 : 2];
}

/** A clickable cell centred on each start point. */
function makeStartCells({ start_means: means, start_sds: sds }) {
  const [meanRadius, sdRadius] = [(means[1] - means[0]) / 2, (sds[1] - sds[0]) / 2];
  return sds.flatMap((sd, row) =>
    means.map((mean, column) => ({ row, column, mean, sd, left: mean - meanRadius, right: mean + meanRadius, low: sd - sdRadius, high: sd + sdRadius })),
  );
}

/** `axes` is the explorer itself, or a frame's close-up. */
function makeLandscapeChart(explorer, axes, frame, descent, result) {
  const { means, sds, mean_range: [left, right], sd_range: [, top] } = axes;
  const { levels } = frame;
  return {
    spec: "landscape",
    title: axes === explorer ? explorer.title : `${explorer.title}, close up`,
    hint: "Click a start, or move it with the arrow keys.",
    caption: `The line is the way downhill from the ring. Shades are nats${frame.entropy_weight === 1 ? "" : " above the best"}.`,
    result,
    halfWidth: true,
    panels: [],
    values: {
      names: explorer.names,
      colours: explorer.colours,
      xTitle: explorer.meanTitle,
      yTitle: explorer.sdTitle,
      xDomain: axes.mean_range,
      yDomain: axes.sd_range,
      grid: [{ width: means.length, height: sds.length, values: frame.kl }],
      levels,
      levelDomain: [levels[0], levels.at(-1)],
      starts: makeStartCells(axes),
      descent: [{ mean: descent.mean, sd: descent.sd }],
      optima: [
        { ...frame.m_projection.place, name: explorer.names[0] },
        ...frame.e_projections.map((optimum) => ({ ...optimum.place, name: getOptimumName(explorer, optimum) })),
      ].filter(({ mean, sd }) => left <= mean && mean <= right && sd <= top),
    },
  };
}

function makeFinalPolicyChart(explorer, { actions }, frame, descent, result) {
  const finalOptimum = frame.e_projections[descent.end];
  const curves = [
    { name: "demonstrations", colour: explorer.targetColour, density: frame.density },
    { name: explorer.names[0], colour: explorer.colours[0], density: frame.m_projection.density },
  ];
  if (finalOptimum) {
    curves.push({ name: getOptimumName(explorer, finalOptimum), colour: explorer.colours[finalOptimum.global ? 1 : 2], density: finalOptimum.density });
  }
  return {
    spec: "density",
    title: actions === explorer.actions ? "Where it ends" : "Where it ends, close up",
    caption: result,
    halfWidth: true,
    panels: [],
    values: {
      aspect: 0.72,
      names: curves.map(({ name }) => name),
      colours: curves.map(({ colour }) => colour),
      curves: curves.map((curve, i) => ({ ...curve, curve: i, lesser: false, first: actions[0], step: actions[1] - actions[0] })),
      band: frame.band,
      xTitle: explorer.actionTitle,
      xDomain: [actions[0], actions.at(-1)],
      yDomain: [0, frame.densityTop],
    },
  };
}

function makeBranchChart({ branches, names, colours }, frame) {
  return { ...branches, values: { ...branches.values, names, colours, chosen: [{ at: Object.values(frame.sweep)[0] }] } };
}

/** Two charts: the landscape with the descent from the start at {row, column}, and the policy that it converges to. */
function makeDescentCharts(explorer, axes, frame, { row, column }) {
  const descent = frame.descents[row * axes.start_means.length + column];
  const outcome = frame.e_projections[descent.end]?.ending ?? "stalls on a saddle";
  const result = `From mean ${axes.startMeanTexts[column]} and sd ${axes.startSdTexts[row]}, the descent ${outcome}.`;
  return [makeLandscapeChart(explorer, axes, frame, descent, result), makeFinalPolicyChart(explorer, axes, frame, descent, result)];
}

const ARROW_KEY_OFFSETS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowDown: [-1, 0], ArrowUp: [1, 0] };

function createExplorerSection(explorer) {
  const { frames, jumps } = explorer;
  const gridSize = { column: explorer.start_means.length, row: explorer.start_sds.length };
  // One start for the full landscape, and one for its close-up.
  const starts = [0, 1].map(() => ({ column: Math.floor(0.8 * gridSize.column), row: Math.floor(0.4 * gridSize.row) }));
  let frameIndex = jumps[Math.floor(jumps.length / 2)]?.index ?? Math.floor(frames.length / 2);
  const grid = createFigureGrid();
  const textContainer = createElement("div");

  function bindStartControls(landscape, start) {
    function selectStart({ row, column } = {}) {
      if (!(row >= 0 && row < gridSize.row && column >= 0 && column < gridSize.column)) return;
      Object.assign(start, { row, column });
      renderFrame();
    }
    landscape.onClick = selectStart;
    landscape.canvas.tabIndex = 0;
    landscape.canvas.onkeydown = (event) => {
      const offset = ARROW_KEY_OFFSETS[event.key];
      if (!offset || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      selectStart({ row: start.row + offset[0], column: start.column + offset[1] });
    };
  }
  function renderFrame() {
    const frame = frames[frameIndex];
    const views = [[explorer, frame], ...(frame.close_up ? [[frame.close_up, frame.close_up]] : [])];
    const charts = views.flatMap(([axes, view], i) => makeDescentCharts(explorer, axes, view, starts[i]));
    grid.showCharts(explorer.branches ? [...charts, makeBranchChart(explorer, frame)] : charts, frame.section.heading);
    views.forEach((_, i) => bindStartControls(grid.figures[2 * i], starts[i]));
    if (frames.length > 1) textContainer.replaceChildren(createElement("div", {}, createSectionText(frame.section), createSectionTables(frame.section)));
  }
  function selectFrame(index) {
    frameIndex = index;
    renderFrame();
  }
  renderFrame();
  return createElement("section", { id: "explorer" },
    createElement("h2", {}, "Explore the optima"),
    explorer.note && createElement("p", { className: "muted" }, explorer.note),
    frames.length > 1 && createSliders(explorer.sliders, frameIndex, jumps, selectFrame),
    grid.node,
    textContainer,
  );
}
