// The map as a figure of a given size, with its title, names, key and caption. It is one SVG
// picture, whose unit is a CSS pixel.

const FIGURE = { margin: 8, ratio: 300 / 96, maxEntries: 150, leastMap: 100 };
const [PER_MM, PER_POINT] = [96 / 25.4, 96 / 72];
const MAX_VECTOR_DOTS = 20_000; // More would make a file that editors are slow to open.

// Writes on a new layer, from the top down. `y` is the height that is used up.
function newSheet(size, room) {
  const sheet = { layer: svg("g"), y: 0, size, room };
  sheet.write = (text, { x = 0, width = room, scale = 1, ...style } = {}) => {
    const type = { "font-family": FONT, "font-size": scale * size, fill: INK, ...style };
    for (const line of wrapped(text, width, scale * size, style["font-weight"])) {
      sheet.layer.append(svg("text", { x, y: sheet.y + scale * size, ...type }, line));
      sheet.y += 1.35 * scale * size;
    }
  };
  return sheet;
}

function keyEntries() {
  const { coloring, selection, pinned } = state;
  if (showsSides()) {
    return present(pinned, selection).map(({ rows, name }, side) => ({
      name: `${points(rows.length)} ${name}`,
      color: SIDE_COLORS[side],
    }));
  }
  const isNarrowed = selection || pinned || state.filters.length;
  const dimmed = isNarrowed ? "not selected" : decisions.codes.includes(DROPPED) && "dropped";
  const others = dimmed ? [{ name: dimmed, color: DIMMED }] : [];
  if (!coloring?.levels) {
    const hasGaps = coloring?.values.some(Number.isNaN);
    const color = isNarrowed ? MUTED : data.colors.grey;
    return present(hasGaps && { name: coloring.missing, color }, others);
  }
  const { codes, nPresent } = listedLevels(
    coloring,
    FIGURE.maxEntries,
    pinned ? allRows : tabledRows(),
  );
  const entries = codes.map((code) => ({
    name: levelName(coloring, code).slice(0, 200),
    color: code < 0 && isNarrowed ? MUTED : levelColor(coloring, code),
  }));
  const more = nPresent > codes.length && { name: `and ${count(nPresent - codes.length)} more` };
  return present(entries, more, others);
}

function writeEntries(sheet, entries) {
  const { size, room, y: top } = sheet;
  const widest = Math.max(...entries.map(({ name }) => textWidth(name, size)));
  const width = Math.min(room, Math.min(widest, 18 * size) + 2.8 * size);
  const down = Math.ceil(entries.length / Math.floor(room / width));
  let bottom = top;
  entries.forEach(({ name, color: fill = "none" }, i) => {
    const x = Math.floor(i / down) * width;
    if (i % down === 0) sheet.y = top;
    const dot = { cx: x + 0.4 * size, cy: sheet.y + 0.65 * size, r: 0.38 * size, fill };
    sheet.layer.append(svg("circle", dot));
    sheet.write(name, { x: x + 1.2 * size, width: width - 2 * size });
    bottom = Math.max(bottom, sheet.y);
  });
  sheet.y = bottom;
}

function writeRamp(sheet, column) {
  const [ramp, [low, high], width] = [rampOf(column), rampEnds(column), Math.min(220, sheet.room)];
  const [step, { y, size: height }] = [width / ramp.length, sheet];
  sheet.layer.append(
    ...ramp.map((fill, i) => svg("rect", { x: i * step, y, width: step + 0.5, height, fill })),
  );
  for (const [text, style] of [[low], [high, { x: width, "text-anchor": "end" }]]) {
    sheet.y = y + 1.2 * height;
    sheet.write(text, style);
  }
}

function figureNotes(layout, nUnnamed) {
  const hasGaps = gapMarks(layout.panels[0]).length > 0;
  const nFar = farRows(layout);
  return present(
    mapCaption(layout),
    hasGaps && "Dashed lines join islands that have no gap between them in the data.",
    nFar && `Outside the frame: ${counted(nFar, "far point")}.`,
    nUnnamed && `No room for ${counted(nUnnamed, "name")}.`,
  ).join(" ");
}

// The key and the caption. Colours that repeat need no key, if the map names their groups.
function figureFoot(layout, size, nUnnamed) {
  const [sheet, { coloring }] = [newSheet(size, layout.width), state];
  const repeats = coloring?.levels?.length > (state.palette ?? data.colors.palette).length;
  if (showsSides() || !(repeats && coloring === namedColumn(layout.panels[0]))) {
    if (coloring && !showsSides()) {
      sheet.write(coloring.name, { "font-weight": "bold" });
      if (!coloring.levels) writeRamp(sheet, coloring);
    }
    writeEntries(sheet, keyEntries());
  }
  const notes = figureNotes(layout, nUnnamed);
  sheet.y += 0.4 * size;
  if (notes) sheet.write(notes, { fill: MUTED });
  return sheet;
}

function dotLayers(layout) {
  const [order, { width, height, panels }] = [orderOfDots(), layout];
  if (nRows * (state.split ? 1 : panels.length) > MAX_VECTOR_DOTS) {
    const image = svg("image", { width, height });
    const canvas = paintDots(element("canvas"), layout, order, FIGURE.ratio);
    image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", canvas.toDataURL());
    return [image];
  }
  return panels.map((panel) => {
    const group = svg("g", { class: "dots" });
    order.rows.forEach((row, i) => {
      const pixel = panel.pixelOf(row);
      if (!panel.holds(pixel) || !isIn(panel, row)) return;
      const [cx, cy, r] = [...pixel, radiusAt(panel, order, i)].map((n) => n.toFixed(2));
      const paint = { fill: order.colors[order.shades[i]], "fill-opacity": DOT_OPACITY };
      group.append(svg("circle", { cx, cy, r, ...paint }));
    });
    return group;
  });
}

// The height over the width of what is in view.
function viewShape(viewOf) {
  const [{ map, width, height }] = screenLayout().panels;
  const [left, right, bottom, top] = map.bounds;
  const shape = viewOf(map).zoom === 1 ? (top - bottom) / (right - left) : height / width;
  return clamp(shape || 1, 0.6, 1.1);
}

// `width` and `height` are in millimetres, and `type` in points. Without a height, the map keeps
// its shape. It returns null if the title and the key leave the map no room.
function composeFigure({ title, width, height, type }, viewOf = (map) => views.get(map)) {
  const [{ margin }, size] = [FIGURE, type * PER_POINT];
  const room = width * PER_MM - 2 * margin;
  const head = newSheet(size, room);
  if (title) head.write(title, { scale: 1.3, "font-weight": "bold" });
  let layout = layOut(room, room * viewShape(viewOf), viewOf);
  if (height) {
    const mapHeight = height * PER_MM - 2 * margin - head.y - figureFoot(layout, size, 999).y;
    if (mapHeight < FIGURE.leastMap) return null;
    layout = layOut(room, mapHeight, viewOf, true);
  }
  const marks = annotations(layout, size);
  const foot = figureFoot(layout, size, marks.nUnnamed);
  const at = (y, ...parts) =>
    svg("g", { transform: `translate(${margin} ${margin + y})` }, ...parts);
  const [across, down] = [
    width * PER_MM,
    height * PER_MM || 2 * margin + head.y + layout.height + foot.y,
  ];
  const [wide, high] = [across, down].map((side) => `${Number((side / PER_MM).toFixed(2))}mm`);
  return svg(
    "svg",
    { width: wide, height: high, viewBox: `0 0 ${across} ${down}` },
    svg("rect", { width: across, height: down, fill: "white" }),
    at(head.y, ...dotLayers(layout), marks),
    at(0, head.layer),
    at(head.y + layout.height, foot.layer),
  );
}
