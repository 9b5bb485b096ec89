// The names of groups on a map. Each lies on its own group, or is joined to it by a line.

const NAMES = { most: 200, sample: 100, letters: 13, lines: 4, cell: 5 };
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size, weight = 400) {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

// Breaks after a comma if it can, or else after a space, after an underscore, or anywhere.
const BREAKS = [/(?<=, )/, /(?<=\s)/, /(?<=[_/])/, /(?:)/u];

function wrapped(text, width, size, weight) {
  const fits = (line) => textWidth(line.trimEnd(), size, weight) <= width;
  const pieces = BREAKS.reduce(
    (parts, at) => parts.flatMap((part) => (fits(part) ? part : part.split(at))),
    [text],
  );
  const lines = [""];
  for (const piece of pieces) {
    if (lines.at(-1) && !fits(lines.at(-1) + piece)) lines.push("");
    lines[lines.length - 1] += piece;
  }
  // XML has no way to write a control character.
  return lines.map((line) => line.replace(/[\x00-\x1f\ufffe\uffff]/g, " ").trim());
}

const distanceOn = ({ x, y }, a, b) => Math.sqrt((x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2);

// For the largest levels of a column: a sample of their rows, from the densest spot outwards.
// A mean might fall in empty space.
function findCores(column, map) {
  const sizes = levelSizes(column).subarray(1);
  const codes = [...sizes.keys()].filter((code) => sizes[code]).sort((a, b) => sizes[b] - sizes[a]);
  const cores = new Map(codes.slice(0, NAMES.most).map((code) => [code, []]));
  for (const row of shuffledRows) {
    const rows = cores.get(column.codes[row]);
    if (rows?.length < NAMES.sample) rows.push(row);
  }
  for (const rows of cores.values()) {
    const remoteness = (row) => rows.reduce((sum, to) => sum + distanceOn(map, row, to) ** 0.5, 0);
    const known = new Map(rows.map((row) => [row, remoteness(row)]));
    rows.sort((a, b) => known.get(a) - known.get(b));
  }
  return cores;
}

const bulkOf = (core) => core.slice(0, Math.ceil(0.7 * core.length));
const knownCores = new Map();

function coresOf(column, map) {
  if (!knownCores.has(column)) knownCores.set(column, new Map());
  const byMap = knownCores.get(column);
  if (!byMap.has(map)) byMap.set(map, findCores(column, map));
  return byMap.get(map);
}

// On screen, a name that finds no place nearby waits for a zoom. A figure has to try harder.
const ON_SCREEN = { cover: 0.16, distances: [7, 15, 28, 45] };
const ON_PAPER = { cover: 0.4, distances: [8, 14, 22, 35, 52, 75, 105, 145, 200] };
const DIRECTIONS = Array.from({ length: 16 }, (_, i) =>
  [Math.cos, Math.sin].map((part) => part((i * Math.PI) / 8)),
);
// The clusters are named by a finer cut from each of these zooms on.
const FINER_ZOOMS = [2, 5];

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const nearestIn = (box, [x, y]) => [clamp(x, box.left, box.right), clamp(y, box.top, box.bottom)];
const covers = (box, [x, y]) => box.left < x && x < box.right && box.top < y && y < box.bottom;

function crosses(box, [[x0, y0], [x1, y1]]) {
  const [left, right, top, bottom] = [x0, x1, y0, y1].map((_, i, ends) =>
    (i % 2 ? Math.max : Math.min)(ends[i & 2], ends[(i & 2) + 1]),
  );
  if (!overlap(box, { left, right, top, bottom })) return false;
  const sides = [box.left, box.right].flatMap((x) =>
    [box.top, box.bottom].map((y) => Math.sign((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0))),
  );
  return Math.abs(total(sides)) < 4;
}

// Returns a function that gives the share of a box that dots take.
function crowdingOf(panel) {
  const cellOf = (x, y) => [x - panel.left, y - panel.top].map((at) => Math.floor(at / NAMES.cell));
  const [across, down] = cellOf(panel.left + panel.width, panel.top + panel.height).map(
    (n) => n + 2,
  );
  const sums = new Int32Array(across * down);
  for (const row of shuffledRows.subarray(0, 20_000)) {
    const pixel = panel.pixelOf(row);
    if (!panel.holds(pixel) || !isIn(panel, row)) continue;
    const [i, j] = cellOf(...pixel);
    sums[(j + 1) * across + i + 1] = 1;
  }
  for (let at = across + 1; at < sums.length; at++) {
    if (at % across) sums[at] += sums[at - 1] + sums[at - across] - sums[at - across - 1];
  }
  return ({ left, top, right, bottom }) => {
    const [[i0, j0], [i1, j1]] = [cellOf(left, top), cellOf(right, bottom).map((n) => n + 1)];
    const upTo = (i, j) => sums[j * across + i];
    return (upTo(i1, j1) - upTo(i0, j1) - upTo(i1, j0) + upTo(i0, j0)) / ((i1 - i0) * (j1 - j0));
  };
}

// The places that a name could take, each with its cost. It lies on its group only if that is
// large enough to stay visible.
function placesFor({ anchor: [x, y], bulk, width, height }, panel, distances, crowding) {
  const boxAt = (across, down) => {
    const left = clamp(across - width / 2, panel.left, panel.left + panel.width - width);
    const top = clamp(down - height / 2, panel.top, panel.top + panel.height - height);
    return { left, top, right: left + width, bottom: top + height };
  };
  const places = distances.flatMap((distance) =>
    DIRECTIONS.map(([dx, dy]) => {
      const reach = distance + Math.min(width / 2 / Math.abs(dx), height / 2 / Math.abs(dy));
      const box = boxAt(x + reach * dx, y + reach * dy);
      return { box, cost: 1 + distance / 25 + 9 * crowding(box) };
    }),
  );
  const own = boxAt(x, y);
  const nCovered = bulk.filter((pixel) => covers(own, pixel)).length;
  if (nCovered > 0 && nCovered < bulk.length / 4) places.push({ box: own, cost: 0 });
  return places.sort((a, b) => a.cost - b.cost);
}

// A name covers no other, nor the end of another's line. It crosses lines only if it must.
function bestPlace(name, places, placed, all) {
  let best = null;
  for (const { box, cost } of places) {
    if (cost >= (best?.cost ?? Infinity)) break;
    if (placed.some((other) => overlap(box, other.box))) continue;
    if (all.some((other) => other !== name && covers(box, other.anchor))) continue;
    const line = [nearestIn(box, name.anchor), name.anchor];
    const crossed = placed.filter((other) => crosses(other.box, line) || crosses(box, other.line));
    const sum = cost + 6 * crossed.length;
    if (sum < (best?.cost ?? Infinity)) best = { box, line, cost: sum };
  }
  return best;
}

function namedColumn({ view }) {
  if (state.named !== clusters || !clusters) return state.named;
  const finer = tree.namedCuts.filter((n) => n > state.cut);
  const n = finer.slice(0, FINER_ZOOMS.filter((zoom) => view.zoom >= zoom).length).at(-1);
  return n ? finerCut(n) : clusters;
}

// The colour, darkened until small text in it can be read on white, as in plots/palette.py.
function legible(color) {
  const linear = [1, 3, 5].map((at) => (parseInt(color.slice(at, at + 2), 16) / 255) ** 2.2);
  const factor = Math.min(1, 0.18 / dot(linear, [0.2126, 0.7152, 0.0722]));
  const bytes = linear.map((part) => Math.round(255 * (factor * part) ** (1 / 2.2)));
  return `#${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

// Selected groups come first, then large ones.
function namesInView(panel, column, size) {
  const { chosen } = orderOfDots();
  const names = [...coresOf(column, panel.map)].flatMap(([code, core]) => {
    const rows = core.filter((row) => isIn(panel, row));
    const pixels = bulkOf(rows).map(panel.pixelOf);
    const anchor = pixels.find(panel.holds);
    if (!anchor) return [];
    const whole = wrapped(column.levels[code].slice(0, 200), NAMES.letters * size, size, 700);
    const lines = whole.slice(0, NAMES.lines);
    if (whole.length > lines.length) lines[NAMES.lines - 1] += "…";
    const width = Math.max(...lines.map((line) => textWidth(line, size, 700))) + 0.5 * size;
    const isColored = column === state.coloring && !showsSides();
    const color = isColored ? legible(levelColor(column, code)) : INK;
    const isFaint = Boolean(chosen) && !rows.some((row) => chosen[row]);
    return {
      anchor,
      bulk: pixels,
      lines,
      width,
      height: size * (1.1 * lines.length + 0.25),
      isFaint,
      color,
    };
  });
  return names.sort((a, b) => a.isFaint - b.isFaint);
}

// Only what every program that reads SVG draws alike: no halo, and a text for each line.
function nameMark({ box, line, lines, width, height, isFaint, color }, size, isFiner) {
  const [[x1, y1], [x2, y2]] = line;
  const fill = isFaint ? "#9aa1ab" : color;
  const type = { "font-family": FONT, "font-size": size, "text-anchor": "middle", fill };
  const style = isFiner ? { "font-style": "italic" } : { "font-weight": "bold" };
  const backing = { fill: "white", "fill-opacity": 0.75, rx: 2 };
  const leader = (x1 !== x2 || y1 !== y2) && [
    svg("line", { x1, y1, x2, y2, stroke: fill, "stroke-width": 0.6 }),
    svg("rect", { x: x2 - 1.2, y: y2 - 1.2, width: 2.4, height: 2.4, rx: 1.2, fill: INK }),
  ];
  const texts = lines.map((text, i) => {
    const place = { x: box.left + width / 2, y: box.top + size * (1 + 1.1 * i) };
    return svg("text", { ...place, ...type, ...style }, text);
  });
  const paper = svg("rect", { x: box.left, y: box.top, width, height, ...backing });
  return svg("g", { class: "name" }, ...present(leader), paper, ...texts);
}

// Returns the marks, and the number of names that found no room. `type` is a figure's font size.
function nameMarks(panel, type) {
  const column = namedColumn(panel);
  if (!column) return { marks: [], nUnnamed: 0 };
  const nGroups = column.levels.length;
  const size = type ?? (panel.width < 500 || nGroups > 30 ? 10 : nGroups > 15 ? 11 : 12);
  const [{ cover, distances }, crowding] = [type ? ON_PAPER : ON_SCREEN, crowdingOf(panel)];
  const [names, placed] = [namesInView(panel, column, size), []];
  // Names may cover only so much of a map, or a small one would be all names.
  let room = cover * panel.width * panel.height;
  for (const name of names) {
    if (room < name.width * name.height || name.width > panel.width) continue;
    const place = bestPlace(name, placesFor(name, panel, distances, crowding), placed, names);
    if (!place) continue;
    placed.push({ ...name, ...place });
    room -= name.width * name.height;
  }
  const nUnnamed = names.length - placed.length + Math.max(0, nGroups - NAMES.most);
  return { marks: placed.map((name) => nameMark(name, size, column.isFiner)), nUnnamed };
}
