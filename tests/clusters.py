"""Starts a real Ray cluster on this machine's loopback interface."""

import os
import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from openbook.settings import cache_folder

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # That keeps it on loopback.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


@contextmanager
def running_cluster(*cores):
    """A node for each number of cores. The first is the head."""
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, ENVIRONMENT),
    ):
        from ray.cluster_utils import Cluster

        # Without this file, the head asks the cloud providers' metadata services where it runs, even with statistics off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        quick_to_notice = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "500"}
        cluster, node = Cluster(), {"object_store_memory": 200_000_000, "node_ip_address": "127.0.0.1"}
        try:
            with patch.dict(os.environ, quick_to_notice | {"HOME": folder, "OPENBOOK_CACHE": str(cache_folder())}):
                cluster.add_node(num_cpus=cores[0], include_dashboard=False, **node)
                for count in cores[1:]:
                    cluster.add_node(num_cpus=count, **node)
            yield cluster
        finally:
            cluster.shutdown()
