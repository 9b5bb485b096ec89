// The selected rows: their table, and the features that set them apart from the rest.

const MAX_CONTRASTS = 8;

function contrast({ name, levels, codes }, rows, others) {
  const mean = (some, term = Number) =>
    some.reduce((total, row) => total + term(levels[codes[row]]), 0) / some.length;
  const center = mean(allRows);
  const deviation = Math.sqrt(mean(allRows, (value) => (value - center) ** 2));
  const [inside, outside] = [mean(rows), mean(others)];
  return { name, inside, outside, effect: levels.length > 1 ? (inside - outside) / deviation : 0 };
}

function contrastRow({ name, inside, outside, effect }, largest) {
  const width = `${(50 * Math.abs(effect)) / (largest || 1)}%`;
  const bar = element("i", { className: effect < 0 ? "lower" : "higher", style: { width } });
  const signed = (effect > 0 ? "+" : "") + effect.toFixed(1);
  return element(
    "tr",
    {},
    element("td", { title: name }, name),
    element("td", { className: "bar" }, bar),
    ...[signed, rounded(inside), rounded(outside)].map((text) =>
      element("td", { className: "number" }, text),
    ),
  );
}

function drawContrasts(rows) {
  const comparable = data.features.length > 0 && rows.length < allRows.length;
  byId("contrasts").hidden = !comparable;
  if (!comparable) return;
  const chosen = new Set(rows);
  const others = allRows.filter((row) => !chosen.has(row));
  const contrasts = data.features.map((feature) => contrast(feature, rows, others));
  contrasts.sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const lines = contrasts
    .slice(0, MAX_CONTRASTS)
    .map((one) => contrastRow(one, Math.abs(contrasts[0].effect)));
  byId("contrast-rows").replaceChildren(...lines);
}

function startSelection() {
  byId("selection-clear").onclick = () => select([]);
  byId("selection-download").onclick = () =>
    downloadRows("selection.csv", state.selection.rows, columns);
  watch(["selection"], () => {
    byId("selection").hidden = byId("selected").hidden = !state.selection;
    if (!state.selection) return;
    const { rows, name } = state.selection;
    byId("selected-count").textContent = `${points(rows.length)} selected`;
    byId("selection-title").textContent = `${points(rows.length)} ${name}`;
    byId("selection-table").replaceChildren(rowTable(rows, columns));
    drawContrasts(rows);
  });
  byId("selected-count").onclick = () => byId("selection").scrollIntoView({ block: "nearest" });
}
