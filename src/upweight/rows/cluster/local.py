"""A cluster on this machine that no other machine can reach."""

import logging
from typing import Any

import distributed

_LOOPBACK = "127.0.0.1"


def local_cluster(**settings: Any) -> Any:
    # Dask serves a few status pages even without a dashboard, so those get an address too.
    return distributed.LocalCluster(
        host=_LOOPBACK,
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,
        **settings,
    )
