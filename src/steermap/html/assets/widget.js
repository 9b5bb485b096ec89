// The notebook's side of the widget. The page runs in a sandboxed frame, so that it cannot disturb
// the notebook or another widget. notebook.js is the other end of the messages.

const SHARED = ["_work", "selection"];
// In characters. Jupyter drops the connection at a message of 10 MiB.
const PIECE = 1_000_000;

function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "Map";
  frame.setAttribute("sandbox", "allow-scripts allow-downloads allow-modals");
  frame.style.cssText = "width: 100%; height: 820px; border: 0";
  frame.srcdoc = model.get("_page");
  let port = null;
  const onPage = {};

  // A frame loads afresh whenever the notebook moves it, so this may happen several times.
  function connect({ source, data }) {
    if (source !== frame.contentWindow || data !== "steermap page") return;
    const channel = new MessageChannel();
    port = channel.port1;
    port.onmessage = ({ data: [name, value] }) => {
      if (!SHARED.includes(name)) return;
      onPage[name] = JSON.stringify(value);
      for (let start = 0; start < onPage[name].length; start += PIECE) {
        const piece = onPage[name].slice(start, start + PIECE);
        model.send({ name, piece, isLast: start + PIECE >= onPage[name].length });
      }
    };
    source.postMessage("steermap widget", "*", [channel.port2]);
    for (const name of SHARED) port.postMessage([name, model.get(name)]);
  }

  for (const name of SHARED) {
    model.on(`change:${name}`, () => {
      const text = JSON.stringify(model.get(name));
      if (text !== onPage[name]) port?.postMessage([name, model.get(name)]);
      onPage[name] = text;
    });
  }
  window.addEventListener("message", connect);
  el.append(frame);
  return () => window.removeEventListener("message", connect);
}

export default { render };
