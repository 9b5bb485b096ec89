// The reader's work as plain values: kept by the browser, saved to a file, or sent to Python.

// A copy of the page in another place starts afresh, and so does another page in this place.
const STORAGE_KEY = `steermap ${data.identity} ${location.pathname}`;

// `rows` lists each decision and label with the rows that have them.
function savedWork() {
  const groups = new Map();
  for (const row of rowsWhere(isDecided)) {
    const key = decisions.levels.length * labels.codes[row] + decisions.codes[row];
    if (!groups.has(key)) groups.set(key, [cellValue(decisions, row), cellValue(labels, row), []]);
    groups.get(key)[2].push(row);
  }
  return {
    report: data.identity,
    rows: [...groups.values()],
    keptPairs: [...state.keptPairs],
    renamed: [...state.renamed],
    cut: state.cut,
    nameOfLeaf: tree && Array.from(clusters.codeOfLeaf, (code) => clusters.levels[code]),
  };
}

// The step that replaces all the work so far.
function stepTo({ rows = [], keptPairs = [], renamed = [], cut = state.cut }) {
  const [codes, decided] = [given.codes.slice(), new Int32Array(nRows).fill(-1)];
  for (const [decision, label, own] of rows) {
    const [code, place] = [codeOfLabel(String(label)), decisions.levels.indexOf(decision)];
    for (const row of own) [codes[row], decided[row]] = [code, place];
  }
  const names = new Map(renamed.map(([branch, name]) => [branch, String(name)]));
  const parts = { keptPairs: new Set(keptPairs), renamed: names };
  if (cut >= tree?.fewest && cut <= nLeaves) parts.cut = Math.round(cut);
  return { rows: allRows, codes, decided, ...parts };
}

// The work in a file of corrections, which a spreadsheet may have saved again.
function workInCorrections(text) {
  const [header, ...lines] = csvLines(text);
  const [id, label, decision] = ["id", "corrected_label", "decision"].map((name) =>
    header.indexOf(name),
  );
  if (id < 0 || label < 0) throw new Error("it is neither saved work nor corrections.csv");
  const rowOf = new Map(Array.from(allRows, (row) => [idOf(row), row]));
  const rows = lines.flatMap((cells, place) => {
    const row = cells[id] === idOf(place) && place < nRows ? place : rowOf.get(cells[id]);
    if (row === undefined) throw new Error(`this report has no row with the id “${cells[id]}”`);
    const original = cells[header.indexOf(given.key)] ?? cellValue(given, row);
    if (original !== cellValue(given, row)) throw new Error("it belongs to another report");
    const [name, said] = [cells[label] ?? "", cells[decision]];
    const known = decisions.levels.includes(said) && said;
    const decided = known || (name !== original && decisions.levels[RELABELLED]);
    return decided ? [[decided, name, [row]]] : [];
  });
  return { ...savedWork(), rows };
}

async function loadWork(file) {
  try {
    const text = await file.text();
    const work = text.startsWith("{") ? JSON.parse(text) : workInCorrections(text);
    if (work.report !== data.identity) throw new Error("it belongs to another report");
    edit(stepTo(work));
    say(`Loaded ${file.name}.`);
  } catch (error) {
    say(`${file.name} was not loaded: ${error.message}.`);
  }
}

function say(text) {
  byId("work-status").textContent = text;
}

// A sandboxed frame has no storage, a private window may refuse it, and it can be full.
function withStorage(use) {
  try {
    use(localStorage);
    return true;
  } catch {
    return false;
  }
}

function startStorage() {
  let [isSafe, isRestoring] = [true, false];
  const restore = (storage) => {
    const work = JSON.parse(storage.getItem(STORAGE_KEY) ?? "{}");
    isRestoring = true;
    if (work.rows || state.edits.length) carryOut(stepTo(work), []);
    isRestoring = false;
  };
  const keep = (storage) => {
    if (!workSummary() && state.cut === ownCut) storage.removeItem(STORAGE_KEY);
    else storage.setItem(STORAGE_KEY, JSON.stringify(savedWork()));
  };
  withStorage(restore);
  watch(["edits"], () => {
    isSafe = isRestoring || withStorage(keep) || !workSummary() || isInWidget;
    say(isSafe ? "" : "This browser cannot keep the work. Save it to a file.");
  });
  // Another tab has the same page open.
  window.addEventListener("storage", ({ key }) => key === STORAGE_KEY && withStorage(restore));
  window.addEventListener("beforeunload", (event) => {
    if (!isSafe && window.parent === window) event.preventDefault();
  });
  byId("work-save").onclick = () => {
    downloadFile("work.json", new Blob([JSON.stringify(savedWork())]));
    isSafe = true;
  };
  byId("work-discard").onclick = () => edit(stepTo({}));
  byId("work-load").onclick = () => byId("work-file").click();
  byId("work-file").onchange = async ({ target }) => {
    if (target.files.length) await loadWork(target.files[0]);
    target.value = "";
  };
}
