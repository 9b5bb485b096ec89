// The table of clusters: choose a cut, rename and merge its groups, and download them as labels.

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
    const button = link(String(other), () => compareGroups(ownClusters, code, other));
    button.prepend(swatch(levelColor(ownClusters, other)));
    button.title = `Compare with ${ownClusters.levels[other]} (valley ${valley.toFixed(2)})`;
    return button;
  };
  return [...new Set(own.map(wording))].sort().map((words) => {
    const neighbors = own.filter((pair) => wording(pair) === words).map(neighbor);
    return element("div", { className: "boundary" }, `${words}:`, ...neighbors);
  });
}

// Markers and boundaries are known for the clusters that the page was made with.
function ownCode(code) {
  const [first, ...others] = clusters.branches[code];
  return others.length ? -1 : branchesAt(ownCut).indexOf(first);
}

function commonestLabels() {
  const width = labels.levels.length + 1;
  const counts = new Int32Array(clusters.levels.length * width);
  for (let row = 0; row < nRows; row++)
    counts[clusters.codes[row] * width + labels.codes[row] + 1]++;
  return clusters.levels.map((_, code) => {
    const own = counts.subarray(code * width + 1, (code + 1) * width);
    const best = argmax(own);
    return own[best] ? `${labels.levels[best]} (${percent(own[best] / total(own))})` : "";
  });
}

const tickedClusters = () =>
  Array.from(byId("cluster-table").querySelectorAll(":checked"), ({ value }) => Number(value));

function drawClusterActions() {
  const codes = tickedClusters();
  byId("cluster-rename").textContent = codes.length > 1 ? `Merge ${codes.length}` : "Rename";
  const hasName = byId("cluster-name").value.trim();
  byId("cluster-rename").disabled = !codes.length || (codes.length === 1 && !hasName);
}

function renameTicked() {
  const [codes, box] = [tickedClusters(), byId("cluster-name")];
  if (!codes.length) return;
  const name = box.value.trim() || clusters.levels[codes[0]];
  box.value = "";
  nameClusters(codes, name);
}

function clusterTable() {
  const [sizes, commonest] = [levelSizes(clusters), commonestLabels()];
  const known = (name, contentOf) => ({
    name,
    cellOf: (code) => wrappingCell(...(ownCode(code) < 0 ? [] : contentOf(ownCode(code)))),
  });
  const tick = (value) => {
    const ariaLabel = `Choose ${clusters.levels[value]}`;
    const box = element("input", {
      type: "checkbox",
      value,
      ariaLabel,
      onchange: drawClusterActions,
    });
    return cell(element("label", {}, box, ownCode(value) < 0 ? "" : String(ownCode(value))));
  };
  return groupTable(
    [...clusters.levels.keys()],
    { name: "", cellOf: tick },
    { name: "cluster", cellOf: (code) => wrappingCell(groupLink(clusters, code)) },
    { name: "points", className: "number", cellOf: (code) => numberCell(count(sizes[code + 1])) },
    commonest.some(Boolean) && {
      name: "commonest label",
      cellOf: (code) => wrappingCell(commonest[code]),
    },
    tree.words.some(Boolean) && known("words", (code) => [tree.words[code] ?? ""]),
    tree.markers.length && known("markers", markerList),
    tree.pairs.length && known("boundaries", boundaryList),
  );
}

function drawClusters() {
  byId("cut").value = state.cut;
  byId("cut-count").textContent = count(state.cut);
  byId("cut-own").hidden = state.cut === ownCut;
  byId("cluster-table").replaceChildren(clusterTable());
  drawClusterActions();
}

function cutTo(cut) {
  carryOut({ cut }, state.edits);
  if (state.coloring !== clusters) colorBy(clusters);
  if (state.named !== clusters) update({ named: clusters });
}

function startClusters() {
  const slider = Object.assign(byId("cut"), { min: tree.fewest, max: nLeaves });
  slider.oninput = () => (byId("cut-count").textContent = slider.value);
  slider.onchange = () => cutTo(Number(slider.value));
  byId("cut-own").onclick = () => cutTo(ownCut);
  byId("cluster-name").oninput = drawClusterActions;
  byId("cluster-rename").onclick = renameTicked;
  onEnter(byId("cluster-name"), renameTicked);
  byId("clusters-download").onclick = () => downloadLabels("cluster_labels.csv", clusters);
  watch(["edits", "palette"], drawClusters);
}
