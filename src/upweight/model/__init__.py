"""Fitted, frozen models and how they predict."""
