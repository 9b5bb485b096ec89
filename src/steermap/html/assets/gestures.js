// The mouse, fingers and keys on the map. The wheel and one finger are left to scroll the page.

const REACH = { mouse: 10, touch: 22 }; // How near to a point a click must be, in pixels.
const MIN_DRAG = 4;
const KEY_STEPS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const isLassoChosen = () => byId("lasso-mode").checked;
const pixelDistance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const hideTooltip = () => (byId("tooltip").hidden = true);
let drag = null; // { panel, path, isLasso, hasMoved }

function pixelOfEvent({ clientX, clientY }) {
  const { left, top } = byId("map").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function rowUnder(event) {
  const pixel = pixelOfEvent(event);
  const panel = panelAt(pixel);
  return panel ? nearestRow(panel, pixel, REACH[event.pointerType] ?? REACH.mouse) : null;
}

function showTooltip(event) {
  const [row, tooltip] = [rowUnder(event), byId("tooltip")];
  tooltip.hidden = row === null;
  if (row === null) return;
  const original = labels.codes[row] !== given.codes[row] && given;
  const others = present(targets(), original, kept.slice(0, 8), clusters);
  const columns = others.includes(state.coloring) ? others : present(others, state.coloring);
  const heading = element("strong", {}, idOf(row));
  tooltip.replaceChildren(...present(thumbnail(row, 84), heading, rowFacts(row, columns)));
  const { clientWidth, clientHeight } = document.documentElement;
  const beside = (at, size, room) =>
    `${at + 14 + size < room ? at + 14 : Math.max(0, at - 14 - size)}px`;
  tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, clientWidth);
  tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, clientHeight);
}

// Shown when a gesture scrolled the page, in case it was meant for the map.
function showAdvice(text) {
  byId("advice").textContent = text;
  byId("advice").animate({ opacity: [1, 1, 0] }, 1800);
}

function startDrag(event) {
  const pixel = pixelOfEvent(event);
  const panel = panelAt(pixel);
  if (!panel || event.button || !event.isPrimary) return endDrag();
  drag = { panel, path: [pixel], isLasso: isLassoChosen() || event.shiftKey, hasMoved: false };
  byId("map").setPointerCapture(event.pointerId);
}

function continueDrag(event) {
  const [pixel, { panel, path, isLasso }] = [pixelOfEvent(event), drag];
  drag.hasMoved ||= pixelDistance(pixel, path[0]) >= MIN_DRAG;
  if (!drag.hasMoved) return;
  hideTooltip();
  if (isLasso) {
    path.push(pixel);
    byId("lasso").setAttribute("points", path.join(" "));
  } else if (event.pointerType !== "touch") {
    moveView(panelOf(panel.map, panel, panel.view), 1, path.pop(), pixel);
    path.push(pixel);
  }
}

function endDrag() {
  drag = null;
  byId("lasso").setAttribute("points", "");
}

function finishDrag(event) {
  if (!drag) return;
  const { panel, path, isLasso, hasMoved } = drag;
  const adds = event.shiftKey;
  endDrag();
  if (hasMoved) {
    if (isLasso) select(passingRows(rowsInside(panel, path)), "inside the lasso", { adds });
    return;
  }
  const row = rowUnder(event);
  if (adds && row !== null) select([row], "that was clicked", { adds });
  else update({ focus: row });
  if (row !== null && event.pointerType === "touch") showOnMap([]);
}

function listenToPointer(map) {
  map.onpointerdown = startDrag;
  map.onpointerup = finishDrag;
  map.onpointerleave = hideTooltip;
  map.onpointermove = (event) => {
    if (drag) continueDrag(event);
    else if (event.pointerType !== "touch") showTooltip(event);
  };
  map.onpointercancel = () => {
    if (drag) showAdvice("Use two fingers to move the map");
    endDrag();
  };
  window.addEventListener("scroll", hideTooltip);
}

// A pinch on a trackpad arrives as the wheel with Ctrl.
function zoomByWheel(event) {
  if (!event.ctrlKey && !event.metaKey) return showAdvice("Hold Ctrl or ⌘ to zoom with the wheel");
  event.preventDefault();
  const pixel = pixelOfEvent(event);
  const panel = panelAt(pixel);
  const turn = Math.max(-30, Math.min(30, event.deltaY * (event.deltaMode ? 30 : 1)));
  if (panel) moveView(panel, Math.exp(-turn / 100), pixel);
}

function listenToPinch(map) {
  let before = null;
  function follow(event) {
    if (event.touches.length !== 2) {
      before = null;
      return;
    }
    if (event.cancelable) event.preventDefault();
    const [a, b] = [...event.touches].map(pixelOfEvent);
    const now = { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], span: pixelDistance(a, b) || 1 };
    const panel = before && panelAt(before.middle);
    if (panel) moveView(panel, now.span / before.span, before.middle, now.middle);
    before = now;
  }
  for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
    map.addEventListener(type, follow, { passive: false });
  }
}

function moveByKey(event) {
  const [step, factor] = [KEY_STEPS[event.key], { "+": 1.6, "=": 1.6, "-": 1 / 1.6 }[event.key]];
  if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
  event.preventDefault();
  if (factor) return zoomAll(factor);
  for (const panel of movablePanels()) moveView(panel, 1, [0, 0], [60 * step[0], 60 * step[1]]);
}

function startGestures() {
  const map = byId("map");
  listenToPointer(map);
  listenToPinch(map);
  map.addEventListener("wheel", zoomByWheel, { passive: false });
  map.onkeydown = moveByKey;
  window.addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape" || target.closest("dialog, [list], [type=search], [type=text]")) return;
    endDrag();
    update({ selection: null, pinned: null, focus: null, review: null });
  });
}
