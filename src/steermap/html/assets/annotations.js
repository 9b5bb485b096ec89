// What is drawn over the points, as SVG: names, false gaps, and one point's data neighbours.
// The screen, saved pictures and printed pages all use it, so it carries its own styles.

const GAP_STYLE = { stroke: INK, "stroke-width": 1.2, "stroke-dasharray": "3 2", opacity: 0.7 };

function lineBetween(panel, from, to, style) {
  const [[x1, y1], [x2, y2]] = [panel.pixelOf(from), panel.pixelOf(to)];
  return svg("line", { x1, y1, x2, y2, ...style });
}

// The gaps were tested on the first map only.
const shownGaps = (map) => (state.showsGaps && map === data.maps[0] && data.islands?.gaps) || [];

// A mark spans the gap alone: from one island's bulk to the nearest part of the other's.
function gapMarks(panel) {
  return (panel.partOfRow ? [] : shownGaps(panel.map)).flatMap(({ a, b }) => {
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

// `type` is the font size of a figure.
function annotations({ panels }, type) {
  let nUnnamed = 0;
  const drawn = panels.flatMap((panel, i) => {
    const { left: x, top: y, width, height, title } = panel;
    const names = nameMarks(panel, type);
    nUnnamed = Math.max(nUnnamed, names.nUnnamed);
    const id = `${type ? "figure" : "screen"}-panel-${i}`;
    const edge = svg("clipPath", { id }, svg("rect", { x, y, width, height }));
    const parts = [...gapMarks(panel), ...names.marks, ...focusMarks(panel)];
    const marks = [svg("defs", {}, edge), svg("g", { "clip-path": `url(#${id})` }, ...parts)];
    if (panels.length === 1) return marks;
    const size = type ? 1.1 * type : 13;
    const style = { "font-family": FONT, "font-size": size, "font-weight": "bold", fill: INK };
    return [
      svg("rect", { x, y, width, height, rx: 6, fill: "none", stroke: LINE }),
      svg(
        "text",
        { class: "title", x: x + 2, y: y - 7, ...style },
        wrapped(title, width, size, 700)[0],
      ),
      ...marks,
    ];
  });
  return Object.assign(svg("g", {}, ...drawn), { nUnnamed });
}
