// The tables of findings: the map's islands, the batches, and the clusters that changed.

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

function abundanceTable() {
  const numbers = (name, key) => ({
    name,
    className: "number",
    cellOf: (line) => numberCell(rounded(line[key] ?? NaN)),
  });
  const words = (name, key) => ({ name, cellOf: (line) => cell(String(line[key] ?? "")) });
  return groupTable(
    data.abundance.toSorted((a, b) => a.q_value - b.q_value),
    { name: "cluster", cellOf: ({ group }) => wrappingCell(groupLink(ownClusters, group)) },
    numbers("log2 ratio", "effect"),
    numbers("q", "q_value"),
    words("most in", "most_in"),
    words("least in", "least_in"),
  );
}

function showBatches() {
  const column = kept.find(({ name }) => name === data.study.batch);
  if (column) colorBy(column);
  if (data.uncorrected) update({ maps: [data.uncorrected, ...data.maps], split: null });
  showOnMap([]);
}

function startGroups() {
  const { torn, merged, gaps, untested } = data.islands ?? {};
  byId("abundance-table")?.append(abundanceTable());
  byId("abundance-color")?.addEventListener("click", () => {
    colorBy(kept.find(({ name }) => name === "abundance_effect"));
    showOnMap([]);
  });
  byId("batches-show")?.addEventListener("click", showBatches);
  for (const button of document.querySelectorAll("[data-opens]")) {
    button.onclick = () => unfold(button.dataset.opens);
  }
  byId("torn-table")?.append(partsTable(torn, ["cluster", ownClusters], ["islands", islands]));
  byId("merged-table")?.append(partsTable(merged, ["island", islands], ["clusters", ownClusters]));
  byId("gap-table")?.append(gapTable(gaps));
  byId("untested-table")?.append(gapTable(untested));
}
