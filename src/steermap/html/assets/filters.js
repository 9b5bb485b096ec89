// Filters on any column, score or feature. A row must pass them all, but several values of one
// column are alternatives. The rows that fail are dimmed, and cannot be selected.

const filterableColumns = () => present(tableColumns(), features);

// Levels are held by name, as a new cut or new labels give them other codes.
function levelFilter(column, names) {
  const passes = () => {
    const isWanted = [-1, ...column.levels.keys()].map((c) => names.includes(levelName(column, c)));
    return (row) => isWanted[column.codes[row] + 1];
  };
  return { column, names, name: `${column.name} is ${names.join(" or ")}`, passes };
}

function wordFilter(column, word) {
  const passes = () => {
    const matches = fieldMatcher(column, word);
    return (row) => matches(row) === WHOLE;
  };
  return { column, name: `${column.name} has “${word}”`, passes };
}

// A missing value passes no range.
function rangeFilter(column, ...ends) {
  const { values, digits } = column.valueAt ? asColoring(column) : column;
  // A value that is shown as equal to an end passes, whatever its further digits in binary.
  const slack = (end) => Math.abs(end) * { 3: 5e-4, 7: 6e-8, 17: 0 }[digits];
  const [low, high] = ends.map((text, i) => {
    const sign = i ? 1 : -1;
    return text ? Number(text) + sign * slack(text) : sign * Infinity;
  });
  const name = present(ends[0], column.name, ends[1]).join(" ≤ ");
  return { column, name, passes: () => (row) => values[row] >= low && values[row] <= high };
}

function addFilter() {
  const column = columnTyped(byId("filter-column"), filterableColumns(), "column");
  const [value, low, high] = ["value", "low", "high"].map((id) =>
    byId(`filter-${id}`).value.trim(),
  );
  if (!column || !(column.levels ? value : low || high)) return;
  let [{ filters }, added] = [state, null];
  if (!column.levels) added = rangeFilter(column, low, high);
  else if (![...column.levels, column.missing].includes(value)) added = wordFilter(column, value);
  else {
    const earlier = filters.find((filter) => filter.column === column && filter.names);
    filters = filters.filter((filter) => filter !== earlier);
    added = levelFilter(column, [...new Set([...(earlier?.names ?? []), value])]);
  }
  for (const id of ["value", "low", "high"]) byId(`filter-${id}`).value = "";
  update({ filters: [...filters, added], selection: null, pinned: null });
}

function drawFilterFields() {
  const [typed, columns] = [byId("filter-column").value.trim(), filterableColumns()];
  const column = columns.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  offer("filter-columns", typed ? namesLike(typed, columns) : columns.map(({ name }) => name));
  const isNumeric = Boolean(column) && !column.levels;
  byId("filter-value").hidden = isNumeric;
  byId("filter-low").hidden = byId("filter-high").hidden = !isNumeric;
  offer("filter-values", column?.levels && column !== texts ? column.levels : []);
}

function drawFilters() {
  const { filters } = state;
  const chips = filters.map((filter) => {
    const onclick = () => update({ filters: filters.filter((other) => other !== filter) });
    return element("button", { onclick, title: "Remove this filter" }, `${filter.name} ✕`);
  });
  byId("filter-chips").replaceChildren(...chips);
  byId("filter-select").hidden = !filters.length;
  const isSampled = filters.some(({ column }) => column.sampled || (column.valueAt && data.sample));
  const passing = `${count(passingRows().length)} of ${counted(nRows, "row")}`;
  const caveat = isSampled ? ` (only ${count(detailedRows.length)} sampled rows can pass)` : "";
  byId("filter-count").textContent = filters.length ? passing + caveat : "";
}

function startFilters() {
  byId("filter").onclick = () => {
    byId("filters").hidden = !byId("filters").hidden && !state.filters.length;
    byId("filter").ariaExpanded = !byId("filters").hidden;
    byId("filter-column").focus();
  };
  byId("filter-column").oninput = byId("filter-column").onfocus = drawFilterFields;
  byId("filter-add").onclick = addFilter;
  for (const id of ["column", "value", "low", "high"]) onEnter(byId(`filter-${id}`), addFilter);
  byId("filter-select").onclick = () => select(passingRows(), "that pass the filters");
  watch(["filters", "edits"], drawFilters);
}
