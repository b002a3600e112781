"""The boosting loop, and one file for each rule."""
