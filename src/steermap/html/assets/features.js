// The features, in their own units. They are stored column after column, for the detailed rows.
// Sparse ones, such as genes, hold only their non-zero values: see features.py.

const block = data.features ?? { names: [], listed: [] };
const isSparse = Boolean(block.starts);

// The place among the detailed rows of each stored value, from the steps between them.
const storedPlaces = block.steps;
for (let index = 0; isSparse && index < block.names.length; index++) {
  for (let at = block.starts[index] + 1; at < block.starts[index + 1]; at++) {
    storedPlaces[at] += storedPlaces[at - 1];
  }
}

function forEachStored(index, visit) {
  const { values, starts } = block;
  const [unit, size] = [block.units[index], detailedRows.length];
  if (isSparse) {
    for (let at = starts[index]; at < starts[index + 1]; at++) {
      visit(storedPlaces[at], unit * values[at]);
    }
  } else {
    for (let place = 0; place < size; place++) visit(place, unit * values[index * size + place]);
  }
}

function featureValue(index, row) {
  const place = detailOf[row];
  if (place < 0) return NaN;
  if (!isSparse) return block.units[index] * block.values[index * detailedRows.length + place];
  let [low, high] = [block.starts[index], block.starts[index + 1]];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (storedPlaces[middle] === place) return block.units[index] * block.values[middle];
    if (storedPlaces[middle] < place) low = middle + 1;
    else high = middle;
  }
  return 0;
}

const features = block.names.map((name, index) => ({
  name,
  index,
  digits: block.values.digits,
  missing: data.sample ? "missing or not sampled" : "missing",
  valueAt: (row) => featureValue(index, row),
}));
const featureNamed = (name) => features.find((feature) => feature.name === name);

// A feature with all its values and the ends of its colour scale, which leave out long tails.
function asColoring(feature) {
  const held = new Float64Array(detailedRows.length);
  forEachStored(feature.index, (place, value) => (held[place] = value));
  const sorted = held.filter((value) => !Number.isNaN(value) && (value || !isSparse)).sort();
  const quantile = (share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0;
  const [low, high] = quantile(0.01) < quantile(0.99) ? [0.01, 0.99] : [0, 1];
  return {
    ...feature,
    values: overAllRows(held, NaN),
    low: isSparse ? Math.min(0, quantile(low)) : quantile(low),
    high: isSparse ? Math.max(0, quantile(high)) : quantile(high),
    zerosBeneath: isSparse,
  };
}
