// The map as a figure, with its title, names, key and caption: to save as PNG or SVG, and to print.

const FIGURE = { margin: 20, line: 17, type: 12, ratio: 2.5, maxEntries: 150, printWidth: 760 };
const MAX_VECTOR_DOTS = 20_000; // More would make a file that editors are slow to open.

// Writes lines of text downwards from `y`, and returns the height after them.
function writeLines(parent, lines, x, y, style = {}) {
  const step = Math.max(FIGURE.line, 1.3 * (style["font-size"] ?? 0));
  lines.forEach((line, i) =>
    parent.append(svg("text", { x, y: y + step * (i + 0.75), ...style }, line)),
  );
  return y + step * lines.length;
}

function keyEntries() {
  const { coloring, selection, pinned } = state;
  if (showsSides()) {
    return present(pinned, selection).map(({ rows, name }, side) => ({
      name: `${points(rows.length)} ${name}`,
      color: SIDE_COLORS[side],
    }));
  }
  const others = selection || pinned ? [{ name: "not selected", color: DIMMED }] : [];
  if (!coloring?.levels) {
    const hasGaps = coloring?.values.some(Number.isNaN);
    const color = selection ? MUTED : data.colors.grey;
    return present(hasGaps && { name: coloring.missing, color }, others);
  }
  const { codes, nPresent } = listedLevels(
    coloring,
    FIGURE.maxEntries,
    pinned ? allRows : selection?.rows,
  );
  const entries = codes.map((code) => ({
    name: levelName(coloring, code).slice(0, 200),
    color: code < 0 && selection ? MUTED : levelColor(coloring, code),
  }));
  const more = nPresent > codes.length && { name: `and ${count(nPresent - codes.length)} more` };
  return present(entries, more, others);
}

function writeEntries(parent, entries, top, room) {
  const widest = Math.max(...entries.map(({ name }) => textWidth(name, FIGURE.type)));
  const across = Math.max(1, Math.floor(room / (Math.min(widest, 200) + 30)));
  const [down, width] = [Math.ceil(entries.length / across), room / across];
  const bottoms = new Array(across).fill(top);
  entries.forEach(({ name, color = "none" }, i) => {
    const column = Math.floor(i / down);
    const [x, y] = [FIGURE.margin + column * width, bottoms[column]];
    parent.append(svg("circle", { cx: x + 5, cy: y + 8.5, r: 5, fill: color }));
    bottoms[column] = writeLines(parent, wrapped(name, width - 24, FIGURE.type), x + 15, y);
  });
  return Math.max(...bottoms);
}

function writeRamp(parent, column, top) {
  const [ramp, [low, high], x, width] = [rampOf(column), rampEnds(column), FIGURE.margin, 256];
  const step = width / ramp.length;
  ramp.forEach((fill, i) =>
    parent.append(
      svg("rect", { x: x + i * step, y: top + 2, width: step + 0.5, height: 11, fill }),
    ),
  );
  writeLines(parent, [low], x, top + 14);
  return writeLines(parent, [high], x + width, top + 14, { "text-anchor": "end" });
}

function figureNotes(layout) {
  const hasGaps = gapMarks(layout.panels[0]).length > 0;
  const nFar = farRows(layout);
  return present(
    mapCaption(),
    hasGaps && "Dashed lines join islands that have no gap between them in the data.",
    nFar && `Outside the frame: ${counted(nFar, "far point")}.`,
  ).join(" ");
}

// Everything but the dots, and a layout that says where in it the dots go.
function composeFigure(layout) {
  const { margin, type } = FIGURE;
  const [width, room] = [layout.width + 2 * margin, layout.width];
  const text = svg("g", { "font-family": FONT, "font-size": type, fill: INK });
  const heading = { "font-size": 17, "font-weight": 700 };
  const top = writeLines(text, wrapped(document.title, room, 17, 700), margin, margin, heading) + 4;
  const panels = layout.panels.map(({ map, view, left, top: own, width, height }) =>
    panelOf(map, { left: left + margin, top: own + top, width, height }, view),
  );
  let y = top + layout.height + 6;
  if (state.coloring && !showsSides()) {
    const name = wrapped(state.coloring.name, room, type, 700);
    y = writeLines(text, name, margin, y, { "font-weight": 700 });
    if (!state.coloring.levels) y = writeRamp(text, state.coloring, y);
  }
  y = writeEntries(text, keyEntries(), y, room);
  y = writeLines(text, wrapped(figureNotes(layout), room, type), margin, y + 6, { fill: MUTED });
  const placed = { width, height: Math.ceil(y + margin), panels };
  const size = { width, height: placed.height, viewBox: `0 0 ${width} ${placed.height}` };
  return { picture: svg("svg", size, annotations(placed), text), placed };
}

const paintedDots = (placed) => paintDots(element("canvas"), placed, orderOfDots(), FIGURE.ratio);
const asMarkup = (picture) => new XMLSerializer().serializeToString(picture);

function vectorDots(panel) {
  const [order, group] = [orderOfDots(), svg("g", { "fill-opacity": DOT_OPACITY })];
  order.rows.forEach((row, i) => {
    if (!panel.holds(panel.pixelOf(row))) return;
    const [cx, cy, r] = [...panel.pixelOf(row), radiusAt(panel, order, i)].map((n) => n.toFixed(2));
    group.append(svg("circle", { cx, cy, r, fill: order.colors[order.shades[i]] }));
  });
  return group;
}

function saveSvg() {
  const { picture, placed } = composeFigure(screenLayout());
  const { width, height, panels } = placed;
  if (nRows * panels.length <= MAX_VECTOR_DOTS) {
    picture.prepend(svg("rect", { width, height, fill: "white" }), ...panels.map(vectorDots));
  } else {
    const image = svg("image", { width, height });
    image.setAttributeNS("http://www.w3.org/1999/xlink", "href", paintedDots(placed).toDataURL());
    picture.prepend(image);
  }
  downloadFile("map.svg", new Blob([asMarkup(picture)], { type: "image/svg+xml" }));
}

async function savePng() {
  const { picture, placed } = composeFigure(screenLayout());
  const canvas = paintedDots(placed);
  const markup = encodeURIComponent(asMarkup(picture).toWellFormed());
  const image = element("img", { src: `data:image/svg+xml,${markup}` });
  await image.decode();
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => downloadFile("map.png", blob));
}

function prepareToPrint() {
  const layout = layOut(FIGURE.printWidth, 0.75 * FIGURE.printWidth, wholeView);
  const { picture, placed } = composeFigure(layout);
  byId("printed").style.setProperty("--shape", placed.width / placed.height);
  byId("printed").replaceChildren(paintedDots(placed), picture);
}

function startFigures() {
  byId("save-png").onclick = savePng;
  byId("save-svg").onclick = saveSvg;
  window.addEventListener("beforeprint", prepareToPrint);
}
