// How two groups of rows differ: by features and words as in `sm.contrast`, and by other columns.
// `sides` is 0 for a row of the first group, 1 for the second, and 2 for any other.

const COUNT_TOTAL = 1e4;
const MIN_SPREAD = 0.05;
const WORD = /[\p{L}\p{M}][\p{L}\p{M}\d]+(?:['’]\p{L}+)?/gu;
const MAX_TEXTS = 20_000; // Of each group. More would not change which words lead.

// Cohen's d. Counts are compared as logged shares of their row, so that depth marks no group.
function featureEffects(sides) {
  const sideAt = Uint8Array.from(detailedRows, (row) => sides[row]);
  const sizes = [0, 0, 0];
  for (const side of sideAt) sizes[side]++;
  const effects = features.map((feature) => {
    const [counts, totals, sums, squares] = [[...sizes], [0, 0, 0], [0, 0, 0], [0, 0, 0]];
    // Squares lose their digits far from 0, so dense columns are measured from one of their values.
    const origin = isSparse ? 0 : feature.valueAt(detailedRows[0]) || 0;
    forEachStored(feature.index, (place, value) => {
      const side = sideAt[place];
      if (Number.isNaN(value)) return counts[side]--;
      const compared = block.totals
        ? Math.log1p((value * COUNT_TOTAL) / Math.max(1, block.totals[place]))
        : value - origin;
      totals[side] += value;
      sums[side] += compared;
      squares[side] += compared * compared;
    });
    const variance = (n, sum, square) => Math.max(0, square / n - (sum / n) ** 2);
    const [a, b] = [0, 1].map((side) => variance(counts[side], sums[side], squares[side]));
    const overall = variance(...[counts, sums, squares].map((each) => each[0] + each[1]));
    const spread = Math.sqrt(Math.max((a + b) / 2, MIN_SPREAD ** 2 * overall));
    const effect = (sums[0] / counts[0] - sums[1] / counts[1]) / spread;
    return { feature, effect, means: [0, 1].map((side) => totals[side] / counts[side]) };
  });
  return effects
    .filter(({ effect }) => Number.isFinite(effect) && effect)
    .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
}

const ignoredWords = new Set(data.text?.ignored);
const wordsByCode = [];

function wordsOf(code) {
  wordsByCode[code] ??= [
    ...new Set(texts.levels[code].slice(0, 5000).toLowerCase().match(WORD)),
  ].filter((word) => !ignoredWords.has(word.replace("’", "'")));
  return wordsByCode[code];
}

// A telling word is both common and particular: see groups/words.py.
function wordScores(sides) {
  const [counts, sizes] = [new Map(), [0, 0]];
  for (const row of shuffledRows) {
    const [side, code] = [sides[row], texts.codes[row]];
    if (side > 1 || sizes[side] >= MAX_TEXTS || (texts.sampled && detailOf[row] < 0)) continue;
    sizes[side]++;
    for (const word of code < 0 ? [] : wordsOf(code)) {
      if (!counts.has(word)) counts.set(word, [0, 0]);
      counts.get(word)[side]++;
    }
  }
  const smoothing = 1 / Math.max(1, Math.min(...sizes));
  return [...counts]
    .map(([word, found]) => {
      const [a, b] = found.map((n, side) => n / Math.max(1, sizes[side]));
      const score = Math.max(a, b) * Math.log((a + smoothing) / (b + smoothing));
      return { word, score, shares: [a, b], support: found[score > 0 ? 0 : 1] };
    })
    .filter(({ score, support }) => score && support >= 2)
    .sort((a, b) => Math.abs(b.score) - Math.abs(a.score));
}

// Each level's share of each group, the commonest first.
function levelShares(column, groups) {
  const held = groups.map((rows) =>
    column.sampled ? rowsWhere((row) => detailOf[row] >= 0, rows) : rows,
  );
  const sizes = held.map((rows) => levelSizes(column, rows));
  return Array.from(sizes[0], (_, slot) => ({
    code: slot - 1,
    shares: sizes.map((each, side) => each[slot] / held[side].length || 0),
  })).sort((a, b) => Math.max(...b.shares) - Math.max(...a.shares));
}

function columnMean({ values }, rows) {
  const known = rowsWhere((row) => !Number.isNaN(values[row]), rows);
  return known.reduce((sum, row) => sum + values[row], 0) / known.length;
}
