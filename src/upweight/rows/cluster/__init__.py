"""Shards on the workers of a Dask cluster. Only Dask input imports this package."""
