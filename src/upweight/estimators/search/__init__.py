"""The search behind the self-tuning estimators: candidates race on folds, and weak ones drop out."""
