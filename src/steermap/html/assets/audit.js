// The confusion matrix and the suspect labels, which come from the data alone.

function selectConfused(actual, voted) {
  const { levels, codes } = data.classes;
  const rows = allRows.filter(
    (row) => codes[row] === actual && data.confusion.votes[row] === voted,
  );
  select(rows, `labelled ${levels[actual]} whose neighbours vote ${levels[voted]}`);
  scrollToMap();
}

// Only cells that hold points become elements, so hundreds of classes stay light.
function confusionCell([actual, voted, size, share], place) {
  const { levels } = data.classes;
  const title = `${levels[actual]} taken for ${levels[voted]}: ${points(size)}`;
  const depth = 0.1 + 0.9 * Math.sqrt(share);
  const style = {
    gridArea: `${place.get(actual) + 2} / ${place.get(voted) + 2}`,
    background: `rgb(${actual === voted ? "0 90 150" : "200 75 0"} / ${depth})`,
    color: depth > 0.6 ? "white" : "",
  };
  const onclick = () => selectConfused(actual, voted);
  return element(
    "button",
    { title, ariaLabel: title, style, onclick },
    element("span", {}, String(size)),
  );
}

function startConfusion() {
  const { order, cells } = data.confusion;
  const place = new Map(order.map((code, position) => [code, position]));
  const names = order.map((code) => data.classes.levels[code]);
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

function startSuspects() {
  const rows = [...data.suspects.rows];
  const suspicion = data.scores.find((column) => column.key === "label_suspicion");
  const shown = [data.classes, data.suspects.suggested, suspicion];
  byId("suspects").append(rowTable(rows, shown));
  byId("suspects-download").onclick = () => downloadRows("suspect_labels.csv", rows, shown);
  byId("suspects-select").onclick = () => {
    select(rows, "with suspect labels");
    scrollToMap();
  };
}
