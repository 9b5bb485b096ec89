// The review of suspects and of copies, one at a time, by mouse or by keys.

const MAX_REVIEW_NEIGHBORS = 8;
const pairRows = (at) => [data.copies.a[at], data.copies.b[at]];
const withPairKept = (at) => ({ keptPairs: new Set([...state.keptPairs, at]) });

// Each action has a title, and is given the item's place and any label that was typed.
const QUEUES = {
  suspects: {
    size: suspectRows.length,
    rowsOf: (at) => [suspectRows[at]],
    isDone: (at) => isDecided(suspectRows[at]),
    heading: () => "Suspect label",
    titles: (at) => [`Accept ${cellText(suggested, suspectRows[at])}`, "Keep", "Drop", "Relabel"],
    accept: (at) => accept([suspectRows[at]]),
    keep: (at) => QUEUES.suspects.relabel(at, given.codes[suspectRows[at]]),
    drop: (at) => drop([suspectRows[at]]),
    relabel(at, code) {
      const decisionOf = (row) => decisionFor(row, code);
      decide([suspectRows[at]], decisionOf, () => code);
    },
  },
  copies: {
    size: data.copies.a.length,
    rowsOf: pairRows,
    isDone: (at) => state.keptPairs.has(at) || pairRows(at).some(isDropped),
    heading: (at) => (data.copies.exact[at] ? "Exact copy" : "Near copy"),
    titles: () => ["Drop the second", "Keep both", "Drop both", "Relabel both"],
    accept: (at) => drop([data.copies.b[at]]),
    keep(at) {
      const decisionOf = (row) => decisionFor(row, labels.codes[row]);
      decide(pairRows(at).filter(isDropped), decisionOf, undefined, withPairKept(at));
    },
    drop: (at) => drop(pairRows(at)),
    relabel: (at, code) => relabel(pairRows(at), code, withPairKept(at)),
  },
};
const ACTIONS = ["accept", "keep", "drop", "relabel"];

function nLeft({ size, isDone }) {
  let left = 0;
  for (let at = 0; at < size; at++) left += !isDone(at);
  return left;
}

function reviewItem(queue, at) {
  const rows = queue.rowsOf(at);
  update({ review: { queue, at }, focus: rows[0], selection: null, pinned: null });
  revealRows(rows);
}

// The first open item after `from`, or else that one.
function nextOpen({ size, isDone }, from) {
  for (let step = 1; step <= size; step++)
    if (!isDone((from + step) % size)) return (from + step) % size;
  return Math.max(from, 0);
}

function act(action) {
  const [{ queue, at }, box] = [state.review, byId("review-label")];
  if (action === "relabel" && !box.value.trim()) return box.focus();
  queue[action](at, action === "relabel" && codeOfLabel(box.value.trim()));
  box.value = "";
  reviewItem(queue, nextOpen(queue, at));
  byId("review").focus({ preventScroll: true });
}

function turn(step) {
  const { queue, at } = state.review;
  reviewItem(queue, (at + step + queue.size) % queue.size);
}

function reviewedRow(row) {
  const isChanged = labels.codes[row] !== given.codes[row];
  const evidence = isSuspect[row] && [suggested, scoreNamed("error_score")];
  const columns = present(targets(), isChanged && given, evidence, isDecided(row) && decisions);
  const text = texts && element("p", { className: "quoted" }, cellText(texts, row));
  // Without a text or a picture, its values are all that there is to judge a row by.
  const values = texts || thumbnail(row, 1) ? [] : cardFeatures(row).slice(0, 6);
  const parts = [element("b", {}, idOf(row)), thumbnail(row, 96), text];
  return element("div", {}, ...present(parts), rowFacts(row, [...columns, ...values]));
}

function drawReview() {
  for (const [name, queue] of Object.entries(QUEUES)) {
    if (queue.size) byId(`left-${name}`).textContent = `${count(nLeft(queue))} left`;
  }
  byId("review").hidden = !state.review;
  if (!state.review) return;
  const { queue, at } = state.review;
  const [rows, left] = [queue.rowsOf(at), nLeft(queue)];
  byId("review-title").textContent =
    `${queue.heading(at)} ${count(at + 1)} of ${count(queue.size)}`;
  byId("review-left").textContent = left ? `${count(left)} left` : "All done";
  byId("review-rows").replaceChildren(...rows.map(reviewedRow));
  queue
    .titles(at)
    .forEach((title, i) => (byId(`review-${ACTIONS[i]}`).lastChild.textContent = title));
  const neighbors = neighborsOf(rows[0]).slice(0, MAX_REVIEW_NEIGHBORS).map(neighborEntry);
  const lacking = hint("This row is not in the sample whose neighbours the page holds.");
  byId("review-neighbors").replaceChildren(...(neighbors.length ? neighbors : [lacking]));
}

function reviewByKey(event) {
  const isOther = event.ctrlKey || event.metaKey || event.altKey || byId("figure").open;
  if (!state.review || isOther || isTyping(event)) return;
  const key = event.key.toLowerCase();
  const [action, step] = [ACTIONS.find((name) => name[0] === key), { n: 1, p: -1 }[key]];
  if (!action && !step) return;
  event.preventDefault();
  if (step) turn(step);
  else if (!event.repeat) act(action);
}

function startReview() {
  for (const [name, queue] of Object.entries(QUEUES)) {
    byId(`review-${name}`)?.addEventListener("click", () => {
      reviewItem(queue, nextOpen(queue, -1));
      showOnMap([]);
      byId("review").focus({ preventScroll: true });
    });
  }
  for (const action of ACTIONS) byId(`review-${action}`).onclick = () => act(action);
  onEnter(byId("review-label"), () => act("relabel"));
  byId("review-next").onclick = () => turn(1);
  byId("review-previous").onclick = () => turn(-1);
  byId("review-close").onclick = () => update({ review: null, focus: null });
  window.addEventListener("keydown", reviewByKey);
  watch(["review", "edits", "palette"], drawReview);
}
