// What is drawn over the points, as SVG: names, false gaps, and one point's data neighbours.
// The screen, saved pictures and printed pages all use it, so it carries its own styles.

const NAMES = { most: 200, sample: 100, width: 175, lines: 4, cover: 0.16 };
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

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// A name goes just above or below its group, so that a small one stays visible; or else on it.
function placesForName(panel, rows, width, height) {
  const [x, y] = panel.pixelOf(rows[0]);
  const heights = bulkOf(rows).map((row) => panel.pixelOf(row)[1]);
  const [above, below] = [Math.min(...heights) - 4, Math.max(...heights) + 4];
  const isSmall = below - above < 30 + 2 * height;
  const tops = isSmall ? [above - height, below] : [y - height / 2, y - 1.5 * height];
  const left = Math.max(panel.left, Math.min(x - width / 2, panel.left + panel.width - width));
  return tops
    .map((top) => ({ left, top, right: left + width, bottom: top + height }))
    .filter(({ top, bottom }) => top >= panel.top && bottom <= panel.top + panel.height);
}

// Selected groups come first, then large ones. A name that would cover another waits for a zoom.
function nameMarks(panel) {
  const column = state.named;
  if (!column) return [];
  const cores = coresOf(column, panel.map);
  const size = panel.width < 500 || cores.size > 30 ? 10 : cores.size > 15 ? 11 : 12;
  // Names may cover only so much of a map, or a small one would be all names.
  let room = NAMES.cover * panel.width * panel.height;
  const [taken, marks] = [[], []];
  const { chosen } = orderOfDots();
  const isFaint = (rows) => Boolean(chosen) && !rows.some((row) => chosen[row]);
  for (const [code, rows] of [...cores].sort((a, b) => isFaint(a[1]) - isFaint(b[1]))) {
    if (!panel.holds(panel.pixelOf(rows[0]))) continue;
    const whole = wrapped(column.levels[code].slice(0, 200), NAMES.width, size, 600);
    const lines = whole.slice(0, NAMES.lines);
    if (whole.length > lines.length) lines[NAMES.lines - 1] += "…";
    const width = Math.max(...lines.map((line) => textWidth(line, size, 600))) + 6;
    const places = placesForName(panel, rows, width, 1.1 * size * lines.length + 3);
    const box = places.find((place) => !taken.some((other) => overlap(place, other)));
    if (box) room -= width * (box.bottom - box.top);
    if (!box || room < 0) continue;
    taken.push(box);
    const spans = lines.map((line, i) =>
      svg("tspan", { x: box.left + width / 2, y: box.top + size * (1 + 1.1 * i) }, line),
    );
    const halo = { stroke: "white", "stroke-width": 3, "stroke-linejoin": "round" };
    const fill = isFaint(rows) ? "#9aa1ab" : INK;
    const type = { "font-size": size, "font-weight": 600, "text-anchor": "middle", fill };
    marks.push(svg("text", { class: "name", "paint-order": "stroke", ...halo, ...type }, ...spans));
  }
  return marks;
}

const GAP_STYLE = { stroke: INK, "stroke-width": 1.2, "stroke-dasharray": "3 2", opacity: 0.7 };

function lineBetween(panel, from, to, style) {
  const [[x1, y1], [x2, y2]] = [panel.pixelOf(from), panel.pixelOf(to)];
  return svg("line", { x1, y1, x2, y2, ...style });
}

// The gaps were tested on the first map only.
const shownGaps = (map) => (state.showsGaps && map === data.maps[0] && data.islands?.gaps) || [];

// A mark spans the gap alone: from one island's bulk to the nearest part of the other's.
function gapMarks(panel) {
  return shownGaps(panel.map).flatMap(({ a, b }) => {
    const [ours, theirs] = [a, b].map((code) => coresOf(islands, panel.map).get(code));
    if (!ours || !theirs) return [];
    const nearest = (rows, to) =>
      bulkOf(rows).reduce((best, row) =>
        distanceOn(panel.map, row, to) < distanceOn(panel.map, best, to) ? row : best,
      );
    const end = nearest(theirs, nearest(ours, theirs[0]));
    return lineBetween(panel, nearest(ours, end), end, { class: "gap", ...GAP_STYLE });
  });
}

function focusMarks(panel) {
  const { focus, coloring } = state;
  if (focus === null) return [];
  const ring = (row, r, width) => {
    const [cx, cy] = panel.pixelOf(row);
    const fill = rowColor(coloring, row);
    return svg("circle", { cx, cy, r, fill, stroke: INK, "stroke-width": width });
  };
  const [neighbors, { left: x, top: y, width, height }] = [neighborsOf(focus, panel.map), panel];
  return [
    svg("rect", { x, y, width, height, fill: "white", opacity: 0.5 }),
    ...neighbors.map((row) => lineBetween(panel, focus, row, { class: "spoke", stroke: MUTED })),
    ...neighbors.map((row) => ring(row, 4, 1)),
    ring(focus, 6.5, 2.5),
  ];
}

function annotations({ panels }) {
  const drawn = panels.flatMap((panel) => {
    const { left: x, top: y, width, height, map } = panel;
    // An inner picture cuts off what leaves its box.
    const box = { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` };
    const marks = svg("svg", box, ...gapMarks(panel), ...focusMarks(panel), ...nameMarks(panel));
    if (panels.length === 1) return marks;
    const type = { class: "title", "font-size": 13, "font-weight": 700, fill: INK };
    return [
      svg("rect", { x, y, width, height, rx: 6, fill: "none", stroke: LINE }),
      svg("text", { x: x + 2, y: y - 7, ...type }, wrapped(map.name, width, 13, 700)[0]),
      marks,
    ];
  });
  return svg("g", { "font-family": FONT }, ...drawn);
}
