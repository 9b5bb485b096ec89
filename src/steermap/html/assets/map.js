// The map on screen, and the tools above it.

// The maps that a switch shows in place of the page's own.
const OTHER_MAPS = ["unsteered", "uncorrected"];
// Smaller pages are painted at twice the screen's fineness, which rounds their dots.
const MAX_FINE_ROWS = 30_000;
let currentOrder = null;
let isDrawingDue = false;

const orderOfDots = () => (currentOrder ??= paintOrder());

function mapCaption({ panels }) {
  const other =
    `The same data, mapped ${state.maps[0].name}, then turned, mirrored and scaled to match. ` +
    "Scores, clusters and islands are those of the main map.";
  return present(
    state.maps === data.maps ? data.caption : other,
    state.split && `Each panel has ${counted(currentSplit().size, "row")}, drawn at random.`,
    namedColumn(panels[0])?.isFiner && "Names in italics are of parts of clusters.",
  ).join(" ");
}

function farRows({ panels }) {
  const whole = panels.filter(({ map, view }) => view.zoom === 1 && view.x === wholeView(map).x);
  return Math.max(0, ...whole.map((panel) => rowsOutside(panel, allRows).length));
}

function drawMap() {
  isDrawingDue = false;
  const layout = screenLayout();
  if (!layout.width) return;
  const hasPanels = layout.panels.length > 1;
  byId("map").style.height = hasPanels ? `${layout.height}px` : "";
  byId("stage").classList.toggle("several", hasPanels);
  byId("caption").textContent = mapCaption(layout);
  const ratio = Math.max(nRows > MAX_FINE_ROWS ? 1 : 2, Math.min(2, window.devicePixelRatio));
  paintDots(byId("dots"), layout, orderOfDots(), ratio);
  byId("marks").replaceChildren(annotations(layout));
  const nFar = farRows(layout);
  byId("far").hidden = !nFar;
  byId("far").textContent = `Show ${counted(nFar, "far point")}`;
  byId("map").ariaBusy = false;
}

function requestDrawing() {
  if (!isDrawingDue) requestAnimationFrame(drawMap);
  isDrawingDue = true;
  byId("map").ariaBusy = true;
}

function zoomAll(factor) {
  for (const panel of movablePanels()) moveView(panel, factor);
}

function startTools() {
  const nameable = { label: labels, cluster: clusters, island: islands, none: null };
  byId("zoom-in").onclick = () => zoomAll(1.6);
  byId("zoom-out").onclick = () => zoomAll(1 / 1.6);
  byId("zoom-whole").onclick = fitViews;
  byId("far").onclick = () => revealRows(allRows);
  byId("names").onchange = ({ target }) => update({ named: nameable[target.value] });
  byId("gaps")?.addEventListener("change", ({ target }) => update({ showsGaps: target.checked }));
  for (const key of OTHER_MAPS.filter((each) => data[each])) {
    byId(key).onchange = ({ target }) => switchMaps(target.checked ? [data[key]] : data.maps);
    watch(["maps"], () => (byId(key).checked = state.maps[0] === data[key]));
  }
  watch(["named", "edits"], () => {
    const offered = Object.keys(nameable).filter((name) => nameable[name]?.levels.length);
    byId("names").replaceChildren(...[...offered, "none"].map((name) => new Option(name)));
    byId("names").value = offered.find((name) => nameable[name] === state.named) ?? "none";
  });
  watch(["split"], drawSplitMenu);
}

function drawSplitMenu() {
  const hasFewLevels = ({ levels }) => levels?.length > 1 && levels.length <= SPLIT.most;
  const columns = kept.filter((column) => hasFewLevels(column) || column === state.split);
  const offered = [null, ...columns.filter((column) => column !== texts && !column.sampled)];
  const option = (column) => new Option(column?.name ?? "none", "", false, column === state.split);
  byId("split").replaceChildren(...offered.map(option));
  byId("split").parentElement.hidden = offered.length === 1 || data.maps.length > 1;
  byId("split").onchange = ({ target }) => update({ split: offered[target.selectedIndex] });
}

function startMap() {
  watch(["edits"], () => [labels, clusters].forEach((column) => knownCores.delete(column)));
  const painted = ["coloring", "selection", "pinned", "filters", "palette", "edits"];
  watch(painted, () => (currentOrder = null));
  watch(Object.keys(state), requestDrawing);
  new ResizeObserver(requestDrawing).observe(byId("map"));
  startTools();
}
