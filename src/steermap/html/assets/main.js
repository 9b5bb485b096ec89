// Start each part that this page has.

startLegend();
startMaps();
startSearch();
startPointCard();
startSelection();
startCurves();
if (byId("confusion")) startConfusion();
if (byId("suspects")) startSuspects();
