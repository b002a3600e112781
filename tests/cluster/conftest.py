import dask
import distributed
import pytest

from upweight.rows.cluster.local import local_cluster


@pytest.fixture(scope="package")
def cluster():
    """Real worker processes. A nanny starts another in place of one that is killed."""
    forgiving = {"distributed.scheduler.allowed-failures": 20}
    with dask.config.set(forgiving), local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client
