// In a notebook, the page sits in a frame, and widget.js carries these messages to Python and back.

let isInWidget = false;

const RECEIVERS = {
  selection(rows) {
    select(rows, "selected in Python");
    revealRows(rows);
  },
  _work: (work) => carryOut(stepTo(work), []),
};

// Nothing is sent until a widget hands over a port, so a page in any other frame stays silent.
function startNotebook() {
  window.addEventListener("message", ({ source, data: message, ports: [port] }) => {
    if (source !== window.parent || message !== "steermap widget" || !port) return;
    let isQuiet = true;
    const send = (name, read) => isQuiet || port.postMessage([name, read()]);
    watch(["selection"], () => send("selection", () => Array.from(state.selection?.rows ?? [])));
    watch(["edits"], () => send("_work", savedWork));
    [isQuiet, isInWidget] = [false, true];
    port.onmessage = ({ data: [name, value] }) => {
      isQuiet = true;
      RECEIVERS[name](value);
      isQuiet = false;
      if (name === "_work" && !value.report) send(name, savedWork); // Python learns the clusters.
    };
  });
  if (window.parent !== window) window.parent.postMessage("steermap page", "*");
}
