// Where each map sits, and which part of it is in view. A view is a centre and a zoom, which is 1
// when the map fills its panel, so it outlasts a change of size.

const PANEL = { leastWidth: 260, titleHeight: 26, gap: 10, margin: 1.06 };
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

// One map takes the whole height. Several are squares in a grid, which sets the height itself.
function layOut(width, height, viewOf = (map) => views.get(map)) {
  const { maps } = state;
  if (maps.length === 1) {
    const panel = panelOf(maps[0], { left: 0, top: 0, width, height }, viewOf(maps[0]));
    return { width, height, panels: [panel] };
  }
  const down = Math.ceil(maps.length / Math.max(2, Math.floor(width / PANEL.leastWidth)));
  const across = Math.ceil(maps.length / down);
  const side = width / across;
  const panels = maps.map((map, i) => {
    const box = {
      left: (i % across) * side + PANEL.gap / 2,
      top: Math.floor(i / across) * (side + PANEL.titleHeight) + PANEL.titleHeight,
      width: side - PANEL.gap,
      height: side - PANEL.gap,
    };
    return panelOf(map, box, viewOf(map));
  });
  return { width, height: Math.round(down * (side + PANEL.titleHeight)), panels };
}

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
    const wider = { bounds: [left, right, bottom, top] };
    const scaleOf = (frame) => panelOf(frame, panel, wholeView(frame)).scale;
    views.set(map, { ...wholeView(wider), zoom: scaleOf(wider) / scaleOf(map) });
    requestDrawing();
  }
}

function nearestRow(panel, pixel, reach) {
  const [[atX, atY], { x, y }] = [panel.positionAt(pixel), panel.map];
  let [nearest, least] = [null, (reach / panel.scale) ** 2];
  for (let row = 0; row < nRows; row++) {
    const squared = (x[row] - atX) ** 2 + (y[row] - atY) ** 2;
    if (squared < least) [nearest, least] = [row, squared];
  }
  return nearest;
}

// By the even-odd rule. Edges are sorted into level bands, so that a row meets only a few.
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
  return rowsWhere((row) => {
    if (y[row] < bottom || y[row] > top) return false;
    let isInside = false;
    for (const { x0, y0, y1, slope } of bands[bandOf(y[row])]) {
      if (y0 <= y[row] && y[row] < y1 && x[row] < x0 + slope * (y[row] - y0)) isInside = !isInside;
    }
    return isInside;
  });
}
