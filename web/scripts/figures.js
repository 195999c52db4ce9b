// A figure: one chart, with its export buttons and playback controls.

const EXPORT_WIDTH = { half: 560, full: 900 };
const PLAYBACK_DURATION_MS = 5000;

/** Splits `text` at whitespace into lines of at most `maxColumns`. A longer word is not split. */
function wrapText(text, maxColumns) {
  const lines = [""];
  for (const word of text.split(/\s+/)) {
    if (lines.at(-1) && getDisplayWidth(`${lines.at(-1)} ${word}`) > maxColumns) lines.push(word);
    else lines.push(`${lines.pop()} ${word}`.trim());
  }
  return lines;
}

/** Downloads `chart` as a self-contained image: light theme, fixed width, with its title, sweep point and caption. */
async function exportChart(chart, format, currentStep) {
  const width = chart.halfWidth ? EXPORT_WIDTH.half : EXPORT_WIDTH.full;
  const stepLabel = currentStep < chart.values.lastStep && `after ${currentStep} steps`;
  const contextLabel = [chart.point, stepLabel].filter(Boolean).join(", ");
  const notes = [[content.title, contextLabel].filter(Boolean).join(": "), chart.caption, chart.result];
  const heading = {
    text: wrapText(chart.title, width / 10),
    subtitle: notes.filter(Boolean).flatMap((note) => wrapText(note, width / 6.3)),
    frame: "bounds", anchor: "start", fontSize: 17, limit: 0, offset: 16,
    subtitleFontSize: 12, subtitleColor: "#5b6470", subtitlePadding: 6, subtitleLineHeight: 16,
  };
  const view = new vega.View(vega.parse(compileChartSpec(chart, width, { heading, currentStep })), { renderer: "none" });
  const href = await view.toImageURL(format, format === "png" ? 3 : 1);
  view.finalize();
  const words = `${chart.title} ${contextLabel}`.toLowerCase().match(/(?<= )-?\d+(\.\d+)?(e[-+]?\d+)?|[\p{L}\p{N}]+/gu);
  createElement("a", { href, download: `${[...words.join("-")].slice(0, 80).join("")}.${format}` }).click();
}

/** A play button and a slider, which call `onStep` with the current step. */
function createPlayer(onStep) {
  const input = createElement("input", { type: "range", min: 0, ariaLabel: "Step" });
  const output = createElement("output");
  let animationFrameId = null;
  function setStep(step) {
    input.value = step;
    output.value = `step ${input.value}`;
    onStep(input.valueAsNumber);
  }
  function stopPlayback() {
    cancelAnimationFrame(animationFrameId);
    animationFrameId = null;
    button.textContent = "Play";
  }
  function startPlayback() {
    const lastStep = Number(input.max);
    const startTime = performance.now() - (input.valueAsNumber % lastStep) * (PLAYBACK_DURATION_MS / lastStep);
    button.textContent = "Pause";
    (function advanceFrame() {
      const step = Math.floor(((performance.now() - startTime) * lastStep) / PLAYBACK_DURATION_MS);
      if (step !== input.valueAsNumber) setStep(step);
      if (step < lastStep) animationFrameId = requestAnimationFrame(advanceFrame);
      else stopPlayback();
    })();
  }
  const button = createElement("button", { onclick: () => (animationFrameId === null ? startPlayback() : stopPlayback()) }, "Play");
  input.oninput = () => {
    stopPlayback();
    setStep(input.valueAsNumber);
  };
  function resetPlayback(lastStep) {
    stopPlayback();
    input.max = lastStep;
    setStep(lastStep);
  }
  return { node: createElement("div", { className: "player" }, button, input, output), resetPlayback };
}

/** A figure that is rendered again when its width or the theme changes, or `showChart` replaces its chart. */
function createFigure(initialChart) {
  let [chart, view, renderedWidth, currentStep] = [null, null, 0, undefined];
  const canvas = createElement("div", { className: "chart" });
  const title = createElement("h3");
  const result = createElement("p", { className: "result", role: "status" });
  const caption = createElement("figcaption");
  const createExportButton = (format) =>
    createElement("button", { title: `Save as ${format}`, onclick: () => exportChart(chart, format.toLowerCase(), currentStep) }, format);
  const renderStep = coalesceCalls(() => view?.signal("now", currentStep).runAsync());
  const player = createPlayer((step) => {
    currentStep = step;
    renderStep();
  });
  const header = createElement("header", {}, title, createExportButton("SVG"), createExportButton("PNG"));
  const node = createElement("figure", {}, header, canvas, result, player.node, caption);

  const renderChart = coalesceCalls(async () => {
    renderedWidth = canvas.clientWidth;
    if (renderedWidth === 0) return;
    const spec = { ...compileChartSpec(chart, renderedWidth, { isDark: darkSchemeQuery.matches, currentStep }), description: chart.title };
    view?.finalize();
    // Prevents a layout shift while the container is empty.
    canvas.style.minHeight = `${canvas.clientHeight}px`;
    view = new vega.View(vega.parse(spec), { renderer: "svg", container: canvas, hover: true });
    view.addEventListener("click", (_, item) => figure.onClick?.(item?.datum));
    await view.runAsync();
    canvas.style.minHeight = "";
  });
  const observer = new ResizeObserver(() => {
    if (!node.isConnected) {
      observer.disconnect();
      darkSchemeQuery.removeEventListener("change", renderChart);
      view?.finalize();
    } else if (canvas.clientWidth !== renderedWidth) {
      requestAnimationFrame(renderChart);
    }
  });
  observer.observe(canvas);
  darkSchemeQuery.addEventListener("change", renderChart);
  function showChart(newChart) {
    view?.finalize();
    [chart, view, currentStep] = [newChart, null, undefined];
    node.className = chart.halfWidth ? "half" : "";
    title.textContent = chart.title;
    caption.textContent = [chart.hint, chart.caption].filter(Boolean).join(" ");
    if (result.textContent !== (chart.result ?? "")) result.textContent = chart.result ?? "";
    player.node.hidden = !chart.values.lastStep;
    if (chart.values.lastStep) player.resetPlayback(chart.values.lastStep);
    renderChart();
  }
  const figure = { node, canvas, showChart, onClick: null };
  showChart(initialChart);
  return figure;
}
