// The maps: points, the selection, one point's data neighbours, and the mouse.

const INK = "#1b2430";
const DIMMED = "#e1e4e8";
const TRACE_TYPE = document.createElement("canvas").getContext("webgl") ? "scattergl" : "scatter";
const MAP_CONFIG = { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false };
let dragMode = "pan";

function pointSize() {
  const { width, height } = panelGrid().boxes[0];
  return Math.min(9, Math.max(3, 0.33 * Math.sqrt((width * height) / allRows.length)));
}

// `rows` is not Plotly's: it lets an event be traced back to the rows it is about.
function trace(panel, rows, style) {
  const { x, y } = data.maps[panel];
  return {
    type: TRACE_TYPE,
    mode: "markers",
    hoverinfo: "none",
    xaxis: `x${axisSuffix(panel)}`,
    yaxis: `y${axisSuffix(panel)}`,
    x: Float32Array.from(rows, (row) => x[row]),
    y: Float32Array.from(rows, (row) => y[row]),
    rows,
    ...style,
  };
}

function panelTraces(panel, size) {
  const { coloring, selection, focus } = state;
  const colors = (rows) => Array.from(rows, (row) => rowColor(coloring, row));
  const dots = (rows, marker) => trace(panel, rows, { marker: { size, opacity: 0.85, ...marker } });
  const traces = [];
  if (selection) {
    const chosen = new Set(selection.rows);
    const rows = data.order.filter((row) => chosen.has(row));
    traces.push(dots(data.order, { color: DIMMED }), dots(rows, { color: colors(rows) }));
  } else {
    traces.push(
      dots(data.order, { color: colors(data.order), opacity: focus === null ? 0.85 : 0.22 }),
    );
  }
  if (focus !== null) {
    const neighbors = neighborsOf(focus);
    const spokes = neighbors.flatMap((row) => [focus, row]);
    const ringed = (rows, size, width) =>
      dots(rows, { color: colors(rows), size, opacity: 1, line: { color: INK, width } });
    traces.push(
      trace(panel, spokes, {
        mode: "lines",
        hoverinfo: "skip",
        line: { color: "#5c6675", width: 1 },
      }),
      ringed(neighbors, Math.max(size, 7), 1),
      ringed([focus], Math.max(size, 7) + 5, 2.5),
    );
  }
  return traces;
}

function drawMaps(layout = mapPlot.layout ?? wholeLayout()) {
  const size = pointSize();
  const traces = data.maps.flatMap((_, panel) => panelTraces(panel, size));
  const interaction = {
    dragmode: dragMode,
    hovermode: "closest",
    hoverdistance: 12,
    selections: [],
  };
  Plotly.react(mapPlot, traces, { ...layout, ...interaction }, MAP_CONFIG).then(drawOverlay);
}

function zoom(factor) {
  const ranges = data.maps.flatMap((_, panel) =>
    axesOf(panel).map(({ range: [low, high] }, axis) => {
      const [middle, half] = [(low + high) / 2, (high - low) / 2 / factor];
      return [`${"xy"[axis]}axis${axisSuffix(panel)}.range`, [middle - half, middle + half]];
    }),
  );
  Plotly.relayout(mapPlot, Object.fromEntries(ranges));
}

function isInView(row) {
  return (
    !mapPlot.layout || data.maps.every(({ x, y }, panel) => placeInPanel(panel, [x[row], y[row]]))
  );
}

const rowOf = (point) => point.data.rows[point.pointIndex];

function showTooltip({ points: [point], event }) {
  const tooltip = byId("tooltip");
  const row = rowOf(point);
  tooltip.replaceChildren(element("strong", {}, data.ids[row]), rowFacts(row));
  tooltip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const beside = (at, size, room) =>
    `${at + 14 + size < room ? at + 14 : Math.max(0, at - 14 - size)}px`;
  tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, clientWidth);
  tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, clientHeight);
}

function listenToMouse() {
  const hideTooltip = () => (byId("tooltip").hidden = true);
  mapPlot.on("plotly_hover", showTooltip);
  mapPlot.on("plotly_unhover", hideTooltip);
  window.addEventListener("scroll", hideTooltip);
  mapPlot.on("plotly_click", ({ points: [point] }) => update({ focus: rowOf(point) }));
  mapPlot.on("plotly_selected", (event) => {
    if (!event?.lassoPoints) return;
    const rows = [...new Set(event.points.map(rowOf))].sort((a, b) => a - b);
    // Plotly is still finishing the lasso, and would undo a redraw made now.
    setTimeout(() => select(rows, "inside the lasso"));
  });
  mapPlot.on("plotly_relayouting", () => byId("overlay").classList.add("moving"));
  mapPlot.on("plotly_relayout", () => {
    byId("overlay").classList.remove("moving");
    drawOverlay();
  });
}

function listenToTools() {
  for (const tool of document.getElementsByName("drag")) {
    tool.onchange = () => Plotly.relayout(mapPlot, { dragmode: (dragMode = tool.value) });
  }
  byId("zoom-in").onclick = () => zoom(1.6);
  byId("zoom-out").onclick = () => zoom(1 / 1.6);
  byId("zoom-whole").onclick = () => drawMaps(wholeLayout());
  byId("names")?.addEventListener("change", drawOverlay);
  window.addEventListener("keydown", ({ key }) => key === "Escape" && select([]));
  new ResizeObserver(() => {
    if (mapPlot.clientWidth !== mapPlot.layout.width) drawMaps(wholeLayout());
  }).observe(mapPlot);
}

function startMaps() {
  watch(["coloring", "selection", "focus"], () =>
    state.focus === null || isInView(state.focus) ? drawMaps() : drawMaps(wholeLayout()),
  );
  listenToMouse();
  listenToTools();
}
