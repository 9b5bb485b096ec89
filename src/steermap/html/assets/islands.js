// The table of islands, and that of the gaps between them which the data does not support.

function islandLink(code) {
  const button = link(islands.levels[code], ({ shiftKey }) => {
    selectLevels(islands, [code], shiftKey);
    showOnMap(state.selection.rows);
  });
  return element("td", { className: "wraps" }, swatch(levelColor(islands, code)), button);
}

function markerList(code) {
  const own = data.islands.markers.filter(({ island }) => island === code);
  return own.map(({ feature: name, effect_size, mean, mean_elsewhere }) => {
    const [text, feature] = [`${name}${effect_size < 0 ? " ↓" : ""}`, featureNamed(name)];
    const marker = feature ? featureLink(feature, text) : element("span", {}, text);
    const title = `Mean ${rounded(mean)} here and ${rounded(mean_elsewhere)} elsewhere`;
    return Object.assign(marker, { title });
  });
}

function islandTable() {
  const { table, markers } = data.islands;
  const commonest = ({ label, label_share }) => (label ? `${label} (${percent(label_share)})` : "");
  const wraps = (...content) => element("td", { className: "wraps terms" }, ...content);
  const columns = present(
    { name: "island", cellOf: islandLink },
    {
      name: "points",
      className: "number",
      cellOf: (code) => numberCell(count(table[code].n_rows)),
    },
    data.classes && { name: "commonest label", cellOf: (code) => wraps(commonest(table[code])) },
    table.some(({ words }) => words) && {
      name: "words",
      cellOf: (code) => wraps(table[code].words ?? ""),
    },
    markers.length && { name: "markers", cellOf: (code) => wraps(...markerList(code)) },
  );
  const headings = columns.map(({ name, className = "" }) => element("th", { className }, name));
  return pagedTable(headings, [...table.keys()], (code) =>
    columns.map(({ cellOf }) => cellOf(code)),
  );
}

function compareIslands(a, b) {
  const [pinned, selection] = [a, b].map((code) => levelSelection(islands, [code]));
  pin(pinned, selection);
  showOnMap([...pinned.rows, ...selection.rows]);
}

function gapTable() {
  const headings = ["island", "and island", "verdict", "valley", ""].map((name) =>
    element("th", { className: name === "valley" ? "number" : "" }, name),
  );
  return pagedTable(headings, data.islands.gaps, ({ a, b, verdict, valley }) => [
    islandLink(a),
    islandLink(b),
    cell(verdict),
    numberCell(valley.toFixed(2)),
    cell(link("Compare", () => compareIslands(a, b))),
  ]);
}

function startIslands() {
  byId("island-table").append(islandTable());
  byId("gap-table")?.append(gapTable());
}
