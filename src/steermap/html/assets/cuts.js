// The clusters at every cut, as groups/tree.py wrote them. A leaf is a group of the finest cut, and
// a branch is a group that one or more cuts have.

const tree = data.clusters;
const nLeaves = tree?.namedCuts.at(-1);
const ownCut = tree?.colors.length;

function branchesAt(n) {
  const start = (n * (n - 1) - tree.fewest * (tree.fewest - 1)) / 2;
  return [...tree.branches.subarray(start, start + n)];
}

// A group keeps its colour from cut to cut for as long as it stays whole, and so does its largest
// part. Any other takes a colour that is left.
function colorsOfCut(codeOfLeaf, nLevels) {
  const own = tree.groups.subarray((ownCut - tree.fewest) * nLeaves);
  const [colors, heirs] = [new Array(nLevels).fill(null), new Set()];
  codeOfLeaf.forEach((code, leaf) => {
    if (colors[code] || heirs.has(own[leaf])) return;
    colors[code] = tree.colors[own[leaf]];
    heirs.add(own[leaf]);
  });
  const { palette } = data.colors;
  const spare = palette.filter((color) => !colors.includes(color));
  return colors.map((color, code) => color ?? spare.shift() ?? palette[code % palette.length]);
}

// The parts of a column for the cut into `n` groups. Groups that have one name are one.
function cutInto(n, renamed = new Map()) {
  const branches = branchesAt(n);
  const names = branches.map((branch) => renamed.get(branch) ?? tree.names[branch]);
  const levels = [...new Set(names)];
  const start = (n - tree.fewest) * nLeaves;
  const codeOfLeaf = tree.groups
    .slice(start, start + nLeaves)
    .map((at) => levels.indexOf(names[at]));
  return {
    levels,
    codeOfLeaf,
    codes: tree.leaves.map((leaf) => codeOfLeaf[leaf]),
    colors: colorsOfCut(codeOfLeaf, levels.length),
    branches: levels.map((level) => branches.filter((_, at) => names[at] === level)),
  };
}

// The tables of findings speak of the clusters that the page was made with.
const ownClusters = tree && { ...Object.assign(clusters, cutInto(ownCut)) };
const finerCuts = new Map();

function finerCut(n) {
  if (!finerCuts.has(n)) finerCuts.set(n, { ...cutInto(n), isFiner: true });
  return finerCuts.get(n);
}
