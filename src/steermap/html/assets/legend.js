// The choice of colouring, and its key. A click on an entry adds its points to the selection.

const MAX_ENTRIES = 300;

function chosenCodes(column) {
  return state.selection?.column === column ? state.selection.codes : [];
}

function toggleLevel(column, code, adds) {
  const before = chosenCodes(column);
  const codes = before.includes(code)
    ? before.filter((other) => other !== code)
    : [...before, code];
  selectLevels(column, codes, adds && !before.length);
}

// The commonest levels among `rows`, in reading order, with the missing ones last.
function listedLevels(column, most, rows) {
  const sizes = levelSizes(column, rows);
  const sizeOf = (code) => sizes[code + 1];
  const used = [...(column.order ?? column.levels.keys()), -1].filter(sizeOf);
  const commonest = new Set([...used].sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, most));
  return { codes: used.filter((code) => commonest.has(code)), sizeOf, nPresent: used.length };
}

function legendEntry(name, color, size, properties) {
  const content = [swatch(color), element("span", {}, name), element("small", {}, count(size))];
  return element("button", { title: name, ...properties }, ...content);
}

function levelKey(column) {
  const { codes, sizeOf, nPresent } = listedLevels(column, MAX_ENTRIES);
  const entries = codes.map((code) =>
    legendEntry(levelName(column, code), levelColor(column, code), sizeOf(code), {
      value: code,
      onclick: (event) => toggleLevel(column, code, event.shiftKey),
    }),
  );
  const longest = Math.max(...codes.map((code) => levelName(column, code).length));
  const kind = longest > 14 ? "wide" : codes.length > 12 && longest <= 10 ? "narrow" : "";
  const cut = nPresent > codes.length ? `The ${MAX_ENTRIES} commonest of ${count(nPresent)}.` : "";
  return [element("div", { className: `entries ${kind}` }, ...entries), hint(cut)];
}

function missingKey(column) {
  const rows = rowsWhere((row) => Number.isNaN(column.values[row]));
  if (!rows.length) return [];
  const onclick = (event) => select(rows, `with ${column.name} missing`, { adds: event.shiftKey });
  const entry = legendEntry(column.missing, data.colors.grey, rows.length, { onclick });
  return [element("div", { className: "entries" }, entry)];
}

// Three digits, or as many more as it takes to tell the ends of a narrow range apart.
function rampEnds({ low, high, log, values }) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const digits = Math.min(15, Math.ceil(Math.log10(size / (high - low))) + 2);
  const precise = (end) => String(Number(end.toPrecision(Math.max(digits, 5))));
  const ends = [low, high].map(high > low && digits > 3 ? precise : rounded);
  // A ratio falls below 1 only by rounding.
  if (!log && values.some((value) => value < low)) ends[0] += " or less";
  if (values.some((value) => value > high)) ends[1] += " or more";
  return ends;
}

function rampKey(column) {
  const background = `linear-gradient(to right, ${rampOf(column)})`;
  const ends = rampEnds(column).map((end) => element("span", {}, end));
  return [
    element("h3", { className: "ramp-title" }, column.name),
    element("div", { className: "ramp", style: { background } }),
    element("div", { className: "ramp-ends" }, ...ends),
    ...missingKey(column),
    hint(column.meaning ?? ""),
  ];
}

// The features that tables and the menu list, with the one that colours the map.
function listedFeatures() {
  const indices = new Set([...block.listed, state.coloring?.index]);
  return present([...indices].map((index) => features[index]));
}

function drawColoringMenu() {
  const groups = {
    Columns: present(targets(), clusters, islands, kept, suggested, workColumns()),
    Scores: scores,
    Features: listedFeatures(),
  };
  const offered = Object.values(groups).flat();
  const shown = features[state.coloring?.index] ?? state.coloring;
  const option = (column) =>
    new Option(column.name, offered.indexOf(column), false, column === shown);
  const menu = Object.entries(groups)
    .filter(([, columns]) => columns.length)
    .map(([label, columns]) => element("optgroup", { label }, ...columns.map(option)));
  byId("coloring").replaceChildren(...menu);
  byId("coloring").onchange = ({ target }) => colorBy(offered[target.value]);
}

// The names that hold what was typed, or else those that start most like it.
function namesLike(typed, columns) {
  const [wanted, names] = [typed.toLowerCase(), columns.map(({ name }) => name)];
  const holding = names.filter((name) => name.toLowerCase().includes(wanted));
  if (holding.length || wanted.length < 3) return holding.sort((a, b) => a.length - b.length);
  return namesLike(wanted.slice(0, -1), columns);
}

// Returns the column of that name, in any letter case. Otherwise `box` says what there is.
function columnTyped(box, columns, kind) {
  const typed = box.value.trim();
  const found =
    columns.find(({ name }) => name === typed) ??
    columns.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  const near = namesLike(typed, columns).slice(0, 5);
  const offered = near.length ? ` The nearest names are ${near.join(", ")}.` : "";
  byId("notice").textContent = found || !typed ? "" : `There is no ${kind} “${typed}”.${offered}`;
  return found;
}

// Among thousands of genes, one is found by typing. CD4 must not answer on the way to CD45.
function startFeatureFinder() {
  const box = byId("feature");
  box.hidden = features.length === block.listed.length;
  box.oninput = () => offer("feature-names", namesLike(box.value.trim(), features));
  box.onchange = () => {
    const feature = columnTyped(box, features, "feature");
    if (feature) colorBy(feature);
  };
}

function startLegend() {
  const legend = byId("legend");
  startFeatureFinder();
  watch(["coloring", "edits"], drawColoringMenu);
  // After Back, a browser may restore the menu's old choice.
  window.addEventListener("pageshow", () => setTimeout(drawColoringMenu));
  // While two groups have a colour each, the entries still select, but their colours are not shown.
  watch(["pinned"], () => legend.classList.toggle("plain", showsSides()));
  watch(["coloring", "palette", "edits"], () => {
    const column = state.coloring;
    if (column) legend.replaceChildren(...(column.levels ? levelKey : rampKey)(column));
  });
  watch(["coloring", "selection", "palette", "edits"], () => {
    const codes = chosenCodes(state.coloring);
    for (const entry of legend.querySelectorAll("button[value]")) {
      entry.ariaPressed = codes.includes(Number(entry.value));
    }
  });
}
