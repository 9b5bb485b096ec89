// Start each part that this page has.

startLegend();
startMap();
startGestures();
startFigures();
startSearch();
startFilters();
startPointCard();
startReview();
startSelection();
startRowTable();
startWork();
watch(["selection", "pinned", "palette", "edits"], drawComparison);
startCurves();
startGroups();
if (tree) startClusters();
if (data.changes) startChanges();
if (byId("confusion")) startConfusion();
if (byId("suspects")) startSuspects();
startStorage();
startNotebook();
