// Where each map sits, and which part of it is in view. A view is a centre and a zoom, which is 1
// when the map fills its panel, so it outlasts a change of size.

const PANEL = { leastWidth: 260, titleHeight: 26, gap: 10, margin: 1.06 };
const SPLIT = { most: 36, rare: 0.1, enough: 500 };
const ZOOM = { least: 1e-9, most: 1e5 };

function wholeView({ bounds: [left, right, bottom, top] }) {
  return { x: (left + right) / 2, y: (bottom + top) / 2, zoom: 1 };
}

const views = new Map(
  present(data.maps, data.unsteered, data.uncorrected).map((map) => [map, wholeView(map)]),
);

// A panel is a map in a box, with the functions between its positions and pixels.
function panelOf(map, box, view) {
  const [left, right, bottom, top] = map.bounds;
  const unit = PANEL.margin * Math.max((right - left) / box.width, (top - bottom) / box.height);
  const scale = view.zoom / (unit || 1);
  const x0 = box.left + box.width / 2 - scale * view.x;
  const y0 = box.top + box.height / 2 + scale * view.y;
  return {
    ...box,
    ...{ map, view, scale, x0, y0 },
    pixelOf: (row) => [x0 + scale * map.x[row], y0 - scale * map.y[row]],
    positionAt: ([x, y]) => [(x - x0) / scale, (y0 - y) / scale],
    holds: ([x, y]) =>
      x >= box.left && x <= box.left + box.width && y >= box.top && y <= box.top + box.height,
  };
}

// As plots/split.py does, give each value equally many random rows, so that densities compare.
// A rare value has the rows that it has, and does not thin the others.
function splitRows(column) {
  const { codes, sizeOf } = listedLevels(column, SPLIT.most);
  const shown = codes.filter((code) => code >= 0);
  const least = Math.min(SPLIT.enough, (SPLIT.rare * total(shown.map(sizeOf))) / shown.length);
  const size = Math.min(...shown.map(sizeOf).filter((each) => each >= least));
  const [partOfRow, taken] = [new Int32Array(nRows).fill(-1), new Int32Array(column.levels.length)];
  for (const row of shuffledRows) {
    if (taken[column.codes[row]]++ < size) partOfRow[row] = column.codes[row];
  }
  const parts = shown.map((part) => {
    const fewer = sizeOf(part) < size ? ` (only ${counted(sizeOf(part), "row")})` : "";
    return { part, partOfRow, title: column.levels[part] + fewer };
  });
  return { parts, size };
}

let knownSplit = null;
watch(["split", "edits"], () => (knownSplit = null));

function currentSplit() {
  knownSplit ??= state.split && splitRows(state.split);
  return knownSplit;
}

const isIn = ({ part, partOfRow }, row) => !partOfRow || partOfRow[row] === part;

// One panel takes the whole height. Several are squares in a grid, which sets the height itself
// unless that `isFixed`.
function layOut(width, height, viewOf = (map) => views.get(map), isFixed = false) {
  const shown =
    currentSplit()?.parts.map((part) => ({ map: state.maps[0], ...part })) ??
    state.maps.map((map) => ({ map, title: map.name || "corrected" }));
  if (shown.length === 1) {
    const { map } = shown[0];
    return {
      width,
      height,
      panels: [panelOf(map, { left: 0, top: 0, width, height }, viewOf(map))],
    };
  }
  const down = Math.ceil(shown.length / Math.max(2, Math.floor(width / PANEL.leastWidth)));
  const across = Math.ceil(shown.length / down);
  const side = width / across;
  const step = isFixed ? height / down : side + PANEL.titleHeight;
  const panels = shown.map(({ map, ...own }, i) => {
    const box = {
      left: (i % across) * side + PANEL.gap / 2,
      top: Math.floor(i / across) * step + PANEL.titleHeight,
      width: side - PANEL.gap,
      height: step - PANEL.titleHeight - PANEL.gap,
    };
    return panelOf(map, { ...own, ...box }, viewOf(map));
  });
  return { width, height: Math.round(down * step), panels };
}

// The panels of a split share one view, which must move only once.
const movablePanels = () => [...new Map(screenLayout().panels.map((p) => [p.view, p])).values()];

function screenLayout() {
  const { width, height } = byId("map").getBoundingClientRect();
  return layOut(width, height);
}

const panelAt = (pixel) => screenLayout().panels.find((panel) => panel.holds(pixel));

// Zoom by `factor`, and bring the position that was at the pixel `from` to the pixel `to`.
function moveView(panel, factor, from, to = from) {
  const { view, left, top, width, height } = panel;
  const middle = [left + width / 2, top + height / 2];
  const [x, y] = panel.positionAt(from ?? middle);
  const [across, down] = (to ?? middle).map((value, axis) => value - middle[axis]);
  const zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, view.zoom * factor));
  const scale = (panel.scale * zoom) / view.zoom;
  Object.assign(view, { x: x - across / scale, y: y + down / scale, zoom });
  requestDrawing();
}

function fitViews() {
  for (const map of state.maps) views.set(map, wholeView(map));
  requestDrawing();
}

function rowsOutside({ map, left, top, width, height, positionAt }, rows) {
  const [[x0, y1], [x1, y0]] = [positionAt([left, top]), positionAt([left + width, top + height])];
  const { x, y } = map;
  return rowsWhere((row) => x[row] < x0 || x[row] > x1 || y[row] < y0 || y[row] > y1, rows);
}

// A view that misses any of the rows goes back to the whole map, widened to hold far ones.
function revealRows(rows) {
  for (const panel of screenLayout().panels) {
    if (!rowsOutside(panel, rows).length) continue;
    const { map } = panel;
    let [left, right, bottom, top] = map.bounds;
    for (const row of rows) {
      [left, right] = [Math.min(left, map.x[row]), Math.max(right, map.x[row])];
      [bottom, top] = [Math.min(bottom, map.y[row]), Math.max(top, map.y[row])];
    }
    frame(map, panel, [left, right, bottom, top]);
  }
}

function frame(map, box, bounds) {
  const scaleOf = (each) => panelOf(each, box, wholeView(each)).scale;
  const zoom = Math.min(ZOOM.most, scaleOf({ bounds }) / scaleOf(map));
  views.set(map, { ...wholeView({ bounds }), zoom });
  requestDrawing();
}

// Show other maps of the same rows. After a zoom, they frame the rows that were in view.
function switchMaps(maps) {
  const [panel] = screenLayout().panels;
  const isHidden = maskOf(rowsOutside(panel, allRows));
  const rows = rowsWhere((row) => !isHidden[row], shuffledRows).slice(0, 5000);
  for (const map of maps) {
    const ends = [map.x, map.y].flatMap((axis) => {
      const sorted = ascending(pick(axis, rows));
      const nStray = Math.floor(0.02 * rows.length);
      return [sorted[nStray], sorted.at(-1 - nStray)];
    });
    if (panel.view.zoom > 1 && rows.length > 1) frame(map, panel, ends);
    else views.set(map, wholeView(map));
  }
  update({ maps });
}

function nearestRow(panel, pixel, reach) {
  const [[atX, atY], { x, y }] = [panel.positionAt(pixel), panel.map];
  let [nearest, least] = [null, (reach / panel.scale) ** 2];
  for (let row = 0; row < nRows; row++) {
    const squared = (x[row] - atX) ** 2 + (y[row] - atY) ** 2;
    if (squared < least && isIn(panel, row)) [nearest, least] = [row, squared];
  }
  return nearest;
}

// The rows in view, by the even-odd rule.
// Edges are sorted into level bands, so that a row meets only a few.
function rowsInside(panel, outline) {
  const [corners, { x, y }, nBands] = [outline.map(panel.positionAt), panel.map, 256];
  const heights = corners.map((corner) => corner[1]);
  const [bottom, top] = [Math.min(...heights), Math.max(...heights)];
  if (bottom === top) return [];
  const bandOf = (height) => Math.floor((nBands * (height - bottom)) / (top - bottom));
  const bands = Array.from({ length: nBands + 1 }, () => []);
  corners.forEach((corner, i) => {
    const [[x0, y0], [x1, y1]] = [corner, corners.at(i - 1)].sort((a, b) => a[1] - b[1]);
    const edge = { x0, y0, y1, slope: (x1 - x0) / (y1 - y0) };
    for (let band = bandOf(y0); band <= bandOf(y1); band++) bands[band].push(edge);
  });
  const isHidden = maskOf(rowsOutside(panel, allRows));
  return rowsWhere((row) => {
    if (y[row] < bottom || y[row] > top || isHidden[row] || !isIn(panel, row)) return false;
    let isInside = false;
    for (const { x0, y0, y1, slope } of bands[bandOf(y[row])]) {
      if (y0 <= y[row] && y[row] < y1 && x[row] < x0 + slope * (y[row] - y0)) isInside = !isInside;
    }
    return isInside;
  });
}
