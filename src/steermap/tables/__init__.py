"""From a file to a prepared matrix. Nothing here knows of estimators or of flags."""
