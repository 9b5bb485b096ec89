"""Read a file into a prepared matrix. Nothing here depends on estimators or on the command."""
