"""The scikit-learn facades."""
