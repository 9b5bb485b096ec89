// The notebook's side of the widget. The page runs in a sandboxed frame, so that it cannot disturb
// the notebook or another widget. notebook.js is the other end of the messages.

const SHARED = ["_corrections", "selection"];

function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "Map";
  frame.setAttribute("sandbox", "allow-scripts allow-downloads");
  frame.style.cssText = "width: 100%; height: 720px; border: 0";
  frame.srcdoc = model.get("_page");
  let port = null;
  let lastReceived = null;

  // A frame loads afresh whenever the notebook moves it, so this may happen several times.
  function connect({ source, data }) {
    if (source !== frame.contentWindow || data !== "steermap page") return;
    const channel = new MessageChannel();
    port = channel.port1;
    port.onmessage = ({ data: [name, value] }) => {
      if (!SHARED.includes(name)) return;
      lastReceived = value;
      model.set(name, value);
      model.save_changes();
    };
    source.postMessage("steermap widget", "*", [channel.port2]);
    for (const name of SHARED) port.postMessage([name, model.get(name)]);
  }

  for (const name of SHARED) {
    model.on(`change:${name}`, () => {
      if (model.get(name) !== lastReceived) port?.postMessage([name, model.get(name)]);
    });
  }
  window.addEventListener("message", connect);
  el.append(frame);
  return () => window.removeEventListener("message", connect);
}

export default { render };
