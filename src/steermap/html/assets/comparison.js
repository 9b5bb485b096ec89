// What sets a selection apart: from the pinned one if there is one, or else from all other rows.

const MOST = { features: 8, words: 8, levels: 4, levelsOfColumn: 1000 };
const VERDICTS = {
  distinct: ["Distinct.", "The data thins out between them."],
  "shallow dip": ["Shallow dip.", "The data thins out between them, but only a little."],
  "no gap": ["No gap.", "The data does not thin out between them, though they may still differ."],
  "too few rows": ["Too few rows.", "The test cannot tell whether there is a gap."],
};
const NOT_HELD = ["Too few rows.", "This page holds too few of these rows to tell."];

function valleyFinding(groups) {
  if (!state.pinned) return [];
  const spots = groups.map(spotsOf);
  const valley = gapBetween(...spots);
  const [lead, detail] = valley ? VERDICTS[verdictOf(valley)] : NOT_HELD;
  const verdict = element("p", { id: "verdict" }, element("b", {}, lead), ` ${detail}`);
  const sizes = `a sample of ${spots.map(({ length }) => count(length)).join(" and ")} rows`;
  if (!valley) return [verdict, hint(`It has ${sizes}. In Python, sm.contrast tests them.`)];
  const p = valley.p < 0.001 ? "< 0.001" : `= ${valley.p.toFixed(3)}`;
  return [
    verdict,
    hint(
      element("span", { id: "valley" }, `Valley ${ratioOf(valley).toFixed(2)}`),
      ` (0 is an empty gap, 1 no dip), p ${p}${data.gaps.isSampled ? `, for ${sizes}` : ""}.`,
    ),
  ];
}

function sideTable(id, title, lines, extra = []) {
  if (!lines.length) return [];
  const names = state.pinned ? ["A", "B"] : ["these", "others"];
  const headings = [...extra, ...names].map((name) => element("th", { className: "number" }, name));
  const head = element(
    "thead",
    {},
    element("tr", {}, element("th", { title }, title), ...headings),
  );
  const body = element("tbody", {}, ...lines.map((cells) => element("tr", {}, ...cells)));
  return element("table", { className: `sides ${id}` }, head, body);
}

// The strongest of each side, so that a group's own markers are not crowded out by what it lacks.
function ofBothSides(ranked, strength, most) {
  const ours = ranked.filter((each) => strength(each) > 0);
  const theirs = ranked.filter((each) => strength(each) < 0);
  const nTheirs = Math.max(state.pinned ? most / 2 : most / 4, most - ours.length);
  const chosen = new Set([...theirs.slice(0, nTheirs), ...ours].slice(0, most));
  return ranked.filter((each) => chosen.has(each));
}

function featureTable(sides) {
  const effects = ofBothSides(featureEffects(sides), ({ effect }) => effect, MOST.features);
  const lines = effects.map(({ feature, effect, means }) => {
    const size = numberCell(`${effect > 0 ? "+" : ""}${effect.toFixed(1)}`);
    // Beside a large mean, the further digits of a tiny one say nothing.
    const unit = 10 ** (Math.floor(Math.log10(Math.max(...means.map(Math.abs)))) - 3);
    const shown = means.map((mean) => Math.round(mean / unit) * unit || 0);
    const share = Math.abs(effect / effects[0].effect);
    const color = `${SIDE_COLORS[effect > 0 ? 0 : 1]}40`;
    size.style.background = `linear-gradient(to left, ${color} ${100 * share}%, transparent 0)`;
    return [cell(featureLink(feature)), size, ...shown.map((mean) => numberCell(rounded(mean)))];
  });
  if (!lines.length) return [];
  const basis = data.sample ? " They come from the sample." : "";
  const note = `Cohen's d, and the means in each feature's own units.${basis}`;
  return [sideTable("features", "feature", lines, ["d"]), hint(note)];
}

const shareCells = (shares) => shares.map((share) => numberCell(percent(share)));

function wordTable(sides) {
  const words = texts ? ofBothSides(wordScores(sides), ({ score }) => score, MOST.words) : [];
  const lines = words.map(({ word, shares }) => [cell(word), ...shareCells(shares)]);
  return sideTable("words", "texts with the word", lines);
}

function makeUpTables(groups) {
  const columns = present(targets(), kept, clusters).filter((column) => column !== texts);
  const categories = columns.filter(({ levels }) => levels?.length <= MOST.levelsOfColumn);
  const tables = categories.map((column) => {
    const common = levelShares(column, groups).filter(
      ({ shares }) => shares[0] || (state.pinned && shares[1]),
    );
    if (!state.pinned) common.sort((a, b) => b.shares[0] - a.shares[0]);
    const lines = common.slice(0, MOST.levels).map(({ code, shares }) => {
      const name = levelName(column, code);
      return [
        element("td", { title: name }, swatch(levelColor(column, code)), name),
        ...shareCells(shares),
      ];
    });
    return sideTable("make-up", column.name, lines);
  });
  const means = columns
    .filter(({ values }) => values)
    .map((column) => [
      cell(column.name),
      ...groups.map((rows) => numberCell(rounded(columnMean(column, rows)))),
    ]);
  return [...tables, sideTable("means", "mean of", means)].flat();
}

function drawComparison() {
  const panel = byId("comparison");
  if (!state.selection) return panel.replaceChildren();
  const sides = sidesOfRows();
  const groups = [0, 1].map((side) => rowsWhere((row) => sides[row] === side));
  if (groups.some((rows) => !rows.length))
    return panel.replaceChildren(hint("There are no other rows to compare with."));
  const nChosen = state.selection.rows.length + (state.pinned?.rows.length ?? groups[1].length);
  const nShared = nChosen - groups[0].length - groups[1].length;
  const shared = nShared && hint(`In both, and counted with the smaller: ${points(nShared)}.`);
  const [byWords, byFeatures] = [wordTable(sides), featureTable(sides)];
  // Where there are texts, the features are usually an embedding's, which say little.
  const tables = texts
    ? [byWords, makeUpTables(groups), byFeatures]
    : [byFeatures, makeUpTables(groups)];
  panel.replaceChildren(...present(shared, valleyFinding(groups), ...tables));
}
