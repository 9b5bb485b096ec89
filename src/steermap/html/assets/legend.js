// The choice of colouring, and its key. A click on an entry adds its points to the selection.

const MAX_ENTRIES = 300;

function chosenCodes(column) {
  return state.selection?.column === column ? state.selection.codes : [];
}

const levelName = (column, code) => column.levels[code] ?? column.missing;

function toggleLevel(column, code) {
  const before = chosenCodes(column);
  const codes = before.includes(code)
    ? before.filter((other) => other !== code)
    : [...before, code];
  const rows = allRows.filter((row) => codes.includes(column.codes[row]));
  const names = codes.map((chosen) => levelName(column, chosen)).join(", ");
  select(rows, `with ${column.name} ${names}`, { column, codes });
}

function levelKey(column) {
  const sizes = new Array(column.levels.length + 1).fill(0);
  for (const code of column.codes) sizes[code]++;
  const present = [...column.order, column.levels.length].filter((code) => sizes[code]);
  const commonest = new Set(
    [...present].sort((a, b) => sizes[b] - sizes[a]).slice(0, MAX_ENTRIES),
  );
  const listed = present.filter((code) => commonest.has(code));
  const entries = listed.map((code) => {
    const name = levelName(column, code);
    return element(
      "button",
      { value: code, title: name, onclick: () => toggleLevel(column, code) },
      swatch(levelColor(column, code)),
      element("span", {}, name),
      element("small", {}, count(sizes[code])),
    );
  });
  const short = listed.every((code) => levelName(column, code).length <= 10);
  const key = element(
    "div",
    { className: short && listed.length > 12 ? "entries narrow" : "entries" },
    ...entries,
  );
  const cut =
    present.length > listed.length
      ? `The ${MAX_ENTRIES} commonest of ${count(present.length)}. `
      : "";
  return [key, element("p", { className: "hint" }, `${cut}Click entries to select their points.`)];
}

function missingKey(column) {
  const rows = allRows.filter((row) => Number.isNaN(column.values[row]));
  if (!rows.length) return [];
  const entry = element(
    "button",
    { title: column.missing, onclick: () => select(rows, `with ${column.name} missing`) },
    swatch(data.colors.grey),
    element("span", {}, column.missing),
    element("small", {}, count(rows.length)),
  );
  return [element("div", { className: "entries" }, entry)];
}

// Three digits, or as many more as it takes to tell the ends of a narrow range apart.
function rampEnds({ low, high }) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const digits = Math.min(15, Math.ceil(Math.log10(size / (high - low))) + 2);
  const precise = (end) => String(Number(end.toPrecision(Math.max(digits, 5))));
  return [low, high].map(high > low && digits > 3 ? precise : rounded);
}

function rampKey(column) {
  const background = `linear-gradient(to right, ${rampOf(column)})`;
  const [low, high] = rampEnds(column);
  // A ratio falls below 1 only by rounding.
  const below = !column.log && column.values.some((value) => value < column.low);
  const above = column.values.some((value) => value > column.high);
  const ends = [low + (below ? " or less" : ""), high + (above ? " or more" : "")];
  return [
    element("h3", { className: "ramp-title" }, column.name),
    element("div", { className: "ramp", style: { background } }),
    element("div", { className: "ramp-ends" }, ...ends.map((end) => element("span", {}, end))),
    ...missingKey(column),
    element("p", { className: "hint" }, column.meaning ?? ""),
  ];
}

function startLegend() {
  const choice = byId("coloring");
  const legend = byId("legend");
  choice.append(
    ...columns.map((column, index) => element("option", { value: index }, column.name)),
  );
  choice.onchange = () => update({ coloring: columns[choice.value] });
  choice.parentElement.hidden = !columns.length;
  watch(["coloring"], () => {
    const column = state.coloring;
    if (column) legend.replaceChildren(...(column.levels ? levelKey : rampKey)(column));
  });
  watch(["coloring", "selection"], () => {
    const codes = chosenCodes(state.coloring);
    for (const entry of legend.querySelectorAll("button")) {
      entry.setAttribute("aria-pressed", codes.includes(Number(entry.value)));
    }
  });
}
