// The reader's decisions, with undo. They change the columns `labels`, `decisions` and `clusters`,
// and so everything that shows them.

const suspectRows = data.suspects?.rows ?? new Int32Array(0);
const isSuspect = maskOf(suspectRows);
const isDecided = (row) => decisions.codes[row] >= 0;
const isDropped = (row) => decisions.codes[row] === DROPPED;
const hasSuggestion = (row) =>
  suggested !== null && suggested.codes[row] >= 0 && suggested.codes[row] !== labels.codes[row];
const awaitsSuggestion = (row) => !isDecided(row) && hasSuggestion(row);

// An empty name means unlabelled, and an unknown one makes a new class.
function codeOfLabel(name) {
  if (name === "") return -1;
  if (!labels.levels.includes(name)) {
    labels.order?.push(labels.levels.length);
    labels.levels.push(name);
  }
  return labels.levels.indexOf(name);
}

// Give `rows` these labels and decisions, and the state any other `parts`.
function carryOut({ rows = [], codes, decided, ...parts }, edits) {
  for (let i = 0; i < rows.length; i++) {
    labels.codes[rows[i]] = codes[i];
    decisions.codes[rows[i]] = decided[i];
  }
  decisions.isUsed = decisions.codes.some((code) => code >= 0);
  const { cut = state.cut, renamed = state.renamed } = parts;
  const isRecut = tree && (cut !== state.cut || renamed !== state.renamed);
  if (isRecut) Object.assign(clusters, cutInto(cut, renamed));
  // A selection that was a whole class or cluster may be one no longer.
  for (const group of present(state.selection, state.pinned)) {
    if (group.column === (isRecut ? clusters : labels)) group.column = null;
  }
  update({ ...parts, edits });
}

// One step, which Undo takes back.
function edit(step) {
  const { rows = new Int32Array(0) } = step;
  const [codes, decided] = [labels, decisions].map((each) => rows.map((row) => each.codes[row]));
  const { renamed, keptPairs, review, focus } = state;
  const item = review && { review, focus }; // Undo comes back to what was under review.
  carryOut(step, [...state.edits, { rows, codes, decided, renamed, keptPairs, ...item }]);
}

function undo() {
  if (state.edits.length) carryOut(state.edits.at(-1), state.edits.slice(0, -1));
}

function decide(wanted, decisionOf, codeOf = (row) => labels.codes[row], parts = {}) {
  const changes = (row) =>
    labels.codes[row] !== codeOf(row) || decisions.codes[row] !== decisionOf(row);
  const rows = rowsWhere(changes, wanted);
  if (!rows.length && !Object.keys(parts).length) return;
  edit({ rows, codes: rows.map(codeOf), decided: rows.map(decisionOf), ...parts });
}

const decisionFor = (row, code) => (code === given.codes[row] ? KEPT : RELABELLED);
const drop = (rows) => decide(rows, () => DROPPED);

function accept(rows) {
  const suggestionOf = (row) => suggested.codes[row];
  decide(rows, () => ACCEPTED, suggestionOf);
}

// A dropped row stays dropped.
function relabel(rows, code, parts) {
  const others = rowsWhere((row) => labels.codes[row] !== code, rows);
  const decisionOf = (row) => (isDropped(row) ? DROPPED : decisionFor(row, code));
  decide(others, decisionOf, () => code, parts);
}

// Clusters that are given one name become one.
function nameClusters(codes, name) {
  const branches = codes.flatMap((code) => clusters.branches[code]);
  edit({ renamed: new Map([...state.renamed, ...branches.map((branch) => [branch, name])]) });
}

function workSummary() {
  const nChanged = rowsWhere((row) => labels.codes[row] !== given.codes[row]).length;
  const sizes = levelSizes(decisions).subarray(1);
  const nKept = sizes[KEPT] + state.keptPairs.size;
  return present(
    nChanged && `${counted(nChanged, "label")} changed`,
    nKept && `${count(nKept)} kept`,
    sizes[DROPPED] && `${counted(sizes[DROPPED], "row")} dropped`,
    state.renamed.size && `${counted(state.renamed.size, "cluster")} named`,
  ).join(", ");
}

// The command knows the file by this header: see tables/columns/corrections.py.
function downloadLabels(fileName, column) {
  downloadRows(fileName, allRows, [{ ...column, key: "corrected_label" }, given, decisions]);
}

const isTyping = ({ target }) => target.matches("input:not([type=radio], [type=checkbox]), select");

function startWork() {
  byId("undo").onclick = undo;
  byId("corrections-download").onclick = () => downloadLabels("corrections.csv", labels);
  window.addEventListener("keydown", (event) => {
    const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
    if (!isUndo || (isTyping(event) && event.target.value)) return;
    event.preventDefault();
    undo();
  });
  // The second click of a double click would land on whatever the first has put in its place.
  const onlyOnce = (event) => {
    const button = event.target.closest("button:not(.repeats)");
    if (button && event.detail > 1) event.stopPropagation();
  };
  window.addEventListener("click", onlyOnce, { capture: true });
  watch(["edits"], () => {
    const summary = workSummary();
    byId("corrections").hidden = !summary && !state.edits.length;
    byId("corrections-count").textContent = summary || "No changes";
    byId("undo").disabled = !state.edits.length;
    offer("label-names", labels.levels);
  });
}
