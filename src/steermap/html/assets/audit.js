// The confusion matrix and the suspect labels, which come from the data alone.

function selectConfused(actual, voted, adds) {
  const rows = rowsWhere(
    (row) => given.codes[row] === actual && data.confusion.votes[row] - 1 === voted,
  );
  const name = `labelled ${labels.levels[actual]} whose neighbours vote ${labels.levels[voted]}`;
  select(rows, name, { adds });
  showOnMap(rows);
}

// Only cells that hold points become elements, so hundreds of classes stay light.
function confusionCell([actual, voted, size, share], place) {
  const { levels } = labels;
  const title = `${levels[actual]} taken for ${levels[voted]}: ${points(size)}`;
  const depth = 0.1 + 0.9 * Math.sqrt(share);
  const style = {
    gridArea: `${place.get(actual) + 2} / ${place.get(voted) + 2}`,
    background: `rgb(${actual === voted ? "0 90 150" : "200 75 0"} / ${depth})`,
    color: depth > 0.6 ? "white" : "",
  };
  const onclick = (event) => selectConfused(actual, voted, event.shiftKey);
  return element(
    "button",
    { title, ariaLabel: title, style, onclick },
    element("span", {}, String(size)),
  );
}

// With many classes a matrix cannot be read, so the pairs come first, the most confused on top.
function confusedPairs() {
  const sizes = levelSizes(given);
  const errors = data.confusion.cells.filter(([actual, voted]) => actual !== voted);
  const weight = ([actual, , size]) => size / (sizes[actual + 1] + 10); // One row of two is no trend.
  const named = (name, at) => ({
    name,
    cellOf: (line) => wrappingCell(swatch(levelColor(labels, line[at])), labels.levels[line[at]]),
  });
  const selecting = ([actual, voted, size]) =>
    numberCell(link(count(size), ({ shiftKey }) => selectConfused(actual, voted, shiftKey)));
  return groupTable(
    errors.sort((a, b) => weight(b) - weight(a)),
    named("label", 0),
    named("taken for", 1),
    { name: "points", className: "number", cellOf: selecting },
    { name: "of the class", className: "number", cellOf: (line) => numberCell(percent(line[3])) },
  );
}

function startConfusion() {
  byId("confused-pairs").append(confusedPairs());
  const { order, cells } = data.confusion;
  const place = new Map(order.map((code, position) => [code, position]));
  const names = order.map((code) => labels.levels[code]);
  const letters = Math.max(...names.map((name) => name.length));
  const upright = letters <= (order.length <= 20 ? 2 : 1) || order.length <= 4;
  const heading = (name, className, gridArea) =>
    element("span", { className, title: name, style: { gridArea } }, name);
  const grid = byId("confusion");
  grid.style.setProperty("--classes", order.length);
  grid.style.setProperty("--letters", letters);
  grid.append(
    ...names.map((name, i) => heading(name, "actual", `${i + 2} / 1`)),
    ...names.map((name, i) => heading(name, upright ? "voted" : "voted turned", `1 / ${i + 2}`)),
    ...cells.map((cell) => confusionCell(cell, place)),
  );
}

function acceptButton(row) {
  const onclick = () => accept([row]);
  return element(
    "button",
    { className: "accept", onclick, disabled: !awaitsSuggestion(row) },
    "Accept",
  );
}

function startSuspects() {
  const { rows } = data.suspects;
  const evidence = present(["error_score", "confidence", "outlier_score"].map(scoreNamed));
  const shown = present(labels, suggested, decisions, texts, evidence);
  const action = (column, row) => (column === suggested ? [acceptButton(row)] : []);
  const table = rowTable(rows, shown, { action });
  byId("suspects").append(table);
  watch(["edits"], table.refresh);
  const saved = present(labels, suggested, scoreNamed("label_suspicion"), evidence, texts);
  byId("suspects-download").onclick = () =>
    downloadRows("suspect_labels.csv", rows, [...saved, given, decisions]);
  byId("suspects-select").onclick = (event) => {
    select(rows, "with suspect labels", { adds: event.shiftKey });
    showOnMap(rows);
  };
}
