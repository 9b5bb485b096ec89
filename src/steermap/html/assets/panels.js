// Where each map sits in the one plot that holds them all, and the names written over it.
// One plot, because a browser grants a page only a few WebGL contexts.

const mapPlot = byId("map");
const PANEL = { leastWidth: 260, titleHeight: 30, gap: 10, padding: 1.08 };
const axisSuffix = (panel) => (panel ? String(panel + 1) : "");
const axesOf = (panel) =>
  ["xaxis", "yaxis"].map((axis) => mapPlot.layout[axis + axisSuffix(panel)]);

function panelGrid() {
  const n = data.maps.length;
  const width = mapPlot.clientWidth;
  if (n === 1) {
    const height = Math.max(320, Math.min(width * 1.05, window.innerHeight - 130, 760));
    return { width, height, boxes: [{ left: 0, top: 0, width, height }] };
  }
  const down = Math.ceil(n / Math.max(2, Math.floor(width / PANEL.leastWidth)));
  const across = Math.ceil(n / down);
  const side = width / across;
  const boxes = data.maps.map((_, panel) => ({
    left: (panel % across) * side + PANEL.gap / 2,
    top: Math.floor(panel / across) * (side + PANEL.titleHeight) + PANEL.titleHeight,
    width: side - PANEL.gap,
    height: side - PANEL.gap,
  }));
  return { width, height: down * (side + PANEL.titleHeight), boxes };
}

// A layout that shows every map whole, with one unit as long across as up.
function wholeLayout() {
  const { width, height, boxes } = panelGrid();
  const layout = { width, height, margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false };
  boxes.forEach((box, panel) => {
    const [halfX, halfY] = data.maps[panel].extent;
    const unit = PANEL.padding * (Math.max(halfX / box.width, halfY / box.height) || 1);
    const suffix = axisSuffix(panel);
    layout[`xaxis${suffix}`] = {
      visible: false,
      anchor: `y${suffix}`,
      domain: [box.left / width, (box.left + box.width) / width],
      range: [-unit * box.width, unit * box.width],
    };
    layout[`yaxis${suffix}`] = {
      visible: false,
      anchor: `x${suffix}`,
      scaleanchor: `x${suffix}`,
      domain: [1 - (box.top + box.height) / height, 1 - box.top / height],
      range: [-unit * box.height, unit * box.height],
    };
  });
  return layout;
}

// A map position as shares of its panel's width and height; null if it is out of view.
function placeInPanel(panel, position) {
  const shares = axesOf(panel).map(
    ({ range: [low, high] }, axis) => (position[axis] - low) / (high - low),
  );
  return shares.every((share) => share >= 0 && share <= 1) ? [shares[0], 1 - shares[1]] : null;
}

// Class names, largest class first. One that would cover another waits until the reader zooms in.
function writeClassNames(frame, panel) {
  const names = data.maps[panel].anchors.flatMap(([code, ...position]) => {
    const place = placeInPanel(panel, position);
    if (!place) return [];
    const style = { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` };
    return element("span", { className: "class-name", style }, data.classes.levels[code]);
  });
  frame.append(...names);
  const boxes = names.map((name) => name.getBoundingClientRect());
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const taken = [];
  boxes.forEach((box, i) =>
    taken.some((other) => overlap(box, other)) ? names[i].remove() : taken.push(box),
  );
}

function drawOverlay() {
  const overlay = byId("overlay");
  overlay.replaceChildren();
  overlay.hidden = false;
  panelGrid().boxes.forEach((box, panel) => {
    const style = Object.fromEntries(
      Object.entries(box).map(([side, pixels]) => [side, `${pixels}px`]),
    );
    const frame = overlay.appendChild(element("div", { className: "panel", style }));
    if (data.maps.length > 1) frame.append(element("h3", {}, data.maps[panel].name));
    if (byId("names")?.checked) writeClassNames(frame, panel);
  });
}
