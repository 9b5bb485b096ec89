#!/bin/sh
# Compare six methods on a spreadsheet, then open report.html in the folder of results.
#   sh examples/compare_methods.sh beans.xlsx Class results
steermap compare "$1" --label "$2" --methods steermap,pca,tsne,umap,classnerv,supervisedumap -o "$3"
