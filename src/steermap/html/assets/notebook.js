// In a notebook, the page sits in a frame, and widget.js carries these messages to Python and back.

// Pairs of a label and the rows that were given it.
function corrections() {
  const rowsByLabel = new Map();
  for (const row of correctedRows()) {
    const name = cellValue(labels, row);
    if (!rowsByLabel.has(name)) rowsByLabel.set(name, []);
    rowsByLabel.get(name).push(row);
  }
  return [...rowsByLabel];
}

const RECEIVERS = {
  selection(rows) {
    select(rows, "selected in Python");
    revealRows(rows);
  },
  _corrections(pairs) {
    const codes = givenCodes.slice();
    for (const [name, rows] of pairs) {
      const code = codeOfLabel(name);
      for (const row of rows) codes[row] = code;
    }
    relabel(allRows, (row) => codes[row]);
  },
};

// Nothing is sent until a widget hands over a port, so a page in any other frame stays silent.
function startNotebook() {
  window.addEventListener("message", ({ source, data: message, ports: [port] }) => {
    if (source !== window.parent || message !== "steermap widget" || !port) return;
    let isQuiet = true;
    const send = (name, read) => isQuiet || port.postMessage([name, read()]);
    watch(["selection"], () => send("selection", () => Array.from(state.selection?.rows ?? [])));
    watch(["edits"], () => send("_corrections", corrections));
    isQuiet = false;
    port.onmessage = ({ data: [name, value] }) => {
      isQuiet = true;
      RECEIVERS[name](value);
      isQuiet = false;
    };
  });
  if (window.parent !== window) window.parent.postMessage("steermap page", "*");
}
