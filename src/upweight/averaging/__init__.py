"""Ensembles whose members are fitted independently, and averaged."""
