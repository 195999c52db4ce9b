// DOM helpers. Strings always become text nodes, so user text is never parsed as markup.

/** An element with the given `properties`. Falsy `children` are omitted. */
function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function createList(className, texts) {
  return texts.length > 0 && createElement("ul", { className }, texts.map((text) => createElement("li", {}, text)));
}

/** Wraps an async `task` so that runs never overlap: all calls made during a run trigger one further run. */
function coalesceCalls(task) {
  let activeRun = null;
  let isPending = false;
  return () => {
    isPending = true;
    activeRun ??= (async () => {
      try {
        while (isPending) {
          isPending = false;
          await task();
          await new Promise((resolve) => setTimeout(resolve));
        }
      } finally {
        activeRun = null;
      }
    })();
    return activeRun;
  };
}

/**
 * A slider for each swept key; src/report/page/page.hpp describes `keys` and `places`. Calls `onSelect` with the
 * index of the selected sweep point. `shortcuts` are {label, index} buttons.
 */
function createSliders({ keys, places: labelIndices }, initialIndex, shortcuts, onSelect) {
  const rows = keys.map(({ name, labels }) => {
    const input = createElement("input", { type: "range", min: 0, max: labels.length - 1, ariaLabel: name });
    input.oninput = () => selectPoint(labelIndices.findIndex((indices) => rows.every((row, key) => row.input.valueAsNumber === indices[key])));
    return { input, labels, output: createElement("output") };
  });
  const buttons = shortcuts.map(({ label, index }) => createElement("button", { onclick: () => selectPoint(index) }, label));
  function updateControls(index) {
    rows.forEach(({ input, labels, output }, key) => {
      input.value = labelIndices[index][key];
      input.ariaValueText = output.value = labels[labelIndices[index][key]];
    });
    buttons.forEach((button, i) => (button.ariaPressed = shortcuts[i].index === index));
  }
  function selectPoint(index) {
    updateControls(index);
    onSelect(index);
  }
  updateControls(initialIndex);
  const nodes = rows.map(({ input, labels, output }) => createElement("div", {}, output, labels.length > 1 && input));
  return createElement("div", { className: "slider" }, nodes, buttons.length > 0 && createElement("span", {}, buttons));
}
