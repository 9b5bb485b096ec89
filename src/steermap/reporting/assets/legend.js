// The choice of colouring, and its key. A click on an entry adds its points to the selection.

const MOST_ENTRIES = 300;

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
    [...present].sort((a, b) => sizes[b] - sizes[a]).slice(0, MOST_ENTRIES),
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
      ? `The ${MOST_ENTRIES} commonest of ${count(present.length)}. `
      : "";
  return [key, element("p", { className: "hint" }, `${cut}Click entries to select their points.`)];
}

function rampKey(column) {
  const background = `linear-gradient(to right, ${data.colors.ramp})`;
  const clipped = column.values.some((value) => value > column.high);
  const ends = [rounded(column.low), rounded(column.high) + (clipped ? " or more" : "")];
  return [
    element("div", { className: "ramp", style: { background } }),
    element("div", { className: "ramp-ends" }, ...ends.map((end) => element("span", {}, end))),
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
