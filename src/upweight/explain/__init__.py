"""Seeing inside a fitted model. Each result is data that can also show itself."""
