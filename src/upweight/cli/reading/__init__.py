"""From the files that people save to typed columns. Nothing here imports the estimators."""
