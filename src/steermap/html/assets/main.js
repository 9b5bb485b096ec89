// Start each part that this page has.

startLegend();
startMap();
startGestures();
startFigures();
startSearch();
startPointCard();
startSelection();
startCorrections();
watch(["selection", "pinned", "edits"], drawComparison);
startCurves();
startGroups();
if (data.changes) startChanges();
if (byId("confusion")) startConfusion();
if (byId("suspects")) startSuspects();
startNotebook();
