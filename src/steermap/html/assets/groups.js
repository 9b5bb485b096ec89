// The table of the data's clusters, and those that judge the map's islands by them.

const MOST_PARTS = 6; // Named in one cell. A continuum may be drawn as dozens of islands.

const wrappingCell = (...content) => element("td", { className: "wraps terms" }, ...content);

// `columns` each have a `name`, and a function `cellOf` an item.
function groupTable(items, ...columns) {
  const shown = present(columns);
  const headings = shown.map(({ name, className = "" }) => element("th", { className }, name));
  return pagedTable(headings, items, (item) => shown.map(({ cellOf }) => cellOf(item)));
}

function groupLink(column, code) {
  const button = link(levelName(column, code), ({ shiftKey }) => {
    selectLevels(column, [code], shiftKey);
    showOnMap(state.selection.rows);
  });
  return element("span", { className: "named" }, swatch(levelColor(column, code)), button);
}

function compareGroups(column, a, b) {
  const [pinned, selection] = [a, b].map((code) => levelSelection(column, [code]));
  pin(pinned, selection);
  showOnMap([...pinned.rows, ...selection.rows]);
}

function markerList(code) {
  const own = data.clusters.markers.filter(({ cluster }) => cluster === code);
  return own.map(({ feature: name, effect_size, mean, mean_elsewhere }) => {
    const [text, feature] = [`${name}${effect_size < 0 ? " ↓" : ""}`, featureNamed(name)];
    const marker = feature ? featureLink(feature, text) : element("span", {}, text);
    const title = `Mean ${rounded(mean)} here and ${rounded(mean_elsewhere)} elsewhere`;
    return Object.assign(marker, { title });
  });
}

// A line for each verdict, with the numbers of the neighbouring clusters that it holds for.
function boundaryList(code) {
  const own = data.clusters.pairs.filter(({ a, b }) => a === code || b === code);
  const wording = ({ verdict, boundary }) =>
    boundary === "gap" ? verdict : `${verdict} (a convenience)`;
  const neighbor = ({ a, b, valley }) => {
    const other = a === code ? b : a;
    const button = link(String(other), () => compareGroups(clusters, code, other));
    button.prepend(swatch(levelColor(clusters, other)));
    button.title = `Compare with ${clusters.levels[other]} (valley ${valley.toFixed(2)})`;
    return button;
  };
  return [...new Set(own.map(wording))].sort().map((words) => {
    const neighbors = own.filter((pair) => wording(pair) === words).map(neighbor);
    return element("div", { className: "boundary" }, `${words}:`, ...neighbors);
  });
}

function clusterTable() {
  const { table, markers } = data.clusters;
  const commonest = ({ label, label_share }) => (label ? `${label} (${percent(label_share)})` : "");
  const numbers = (name, of) => ({ name, className: "number", cellOf: (c) => numberCell(of(c)) });
  return groupTable(
    [...table.keys()],
    numbers("", String),
    { name: "cluster", cellOf: (code) => wrappingCell(groupLink(clusters, code)) },
    numbers("points", (code) => count(table[code].n_rows)),
    data.classes && {
      name: "commonest label",
      cellOf: (code) => wrappingCell(commonest(table[code])),
    },
    table.some(({ words }) => words) && {
      name: "words",
      cellOf: (code) => wrappingCell(table[code].words ?? ""),
    },
    markers.length && { name: "markers", cellOf: (code) => wrappingCell(...markerList(code)) },
    { name: "boundaries", cellOf: (code) => wrappingCell(...boundaryList(code)) },
  );
}

// Each of `items` is a group of one column, and the several groups of another that lie in it.
function partsTable(items, [wholeName, whole], [partsName, parts]) {
  const partList = (codes) => {
    const named = codes.slice(0, MOST_PARTS).map((code) => groupLink(parts, code));
    const nMore = codes.length - named.length;
    return wrappingCell(...named, nMore ? `and ${count(nMore)} more` : "");
  };
  return groupTable(
    items,
    { name: wholeName, cellOf: (item) => wrappingCell(groupLink(whole, item[wholeName])) },
    { name: partsName, cellOf: (item) => partList(item[partsName]) },
  );
}

function gapTable(gaps) {
  return groupTable(
    gaps,
    { name: "island", cellOf: ({ a }) => wrappingCell(groupLink(islands, a)) },
    { name: "and island", cellOf: ({ b }) => wrappingCell(groupLink(islands, b)) },
    { name: "verdict", cellOf: ({ verdict }) => cell(verdict) },
    { name: "valley", className: "number", cellOf: ({ valley }) => numberCell(valley.toFixed(2)) },
    { name: "", cellOf: ({ a, b }) => cell(link("Compare", () => compareGroups(islands, a, b))) },
  );
}

function startGroups() {
  const { torn, merged, gaps, untested } = data.islands ?? {};
  byId("cluster-table")?.append(clusterTable());
  byId("torn-table")?.append(partsTable(torn, ["cluster", clusters], ["islands", islands]));
  byId("merged-table")?.append(partsTable(merged, ["island", islands], ["clusters", clusters]));
  byId("gap-table")?.append(gapTable(gaps));
  byId("untested-table")?.append(gapTable(untested));
}
