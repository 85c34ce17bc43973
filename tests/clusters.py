"""Starts a real Ray cluster on this machine's loopback interface."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from helpers import eventually, free_port

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # That keeps it on loopback.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


class Cluster:
    def __init__(self, folder):
        self.folder, self.address, self.nodes = folder, f"127.0.0.1:{free_port()}", []

    def add_node(self, cores):
        # Without this file, the head asks the cloud providers' metadata services where it runs, even with statistics off.
        Path(self.folder, "ray_bootstrap_config.yaml").write_text("{}")
        head = [
            "--head",
            "--port",
            self.address.partition(":")[2],
            "--include-dashboard=false",
            "--temp-dir",
            self.folder,
        ]
        options = [
            "--block",
            "--node-ip-address",
            "127.0.0.1",
            "--num-cpus",
            str(cores),
            "--object-store-memory",
            "200000000",
        ]
        command = [
            Path(sys.executable).with_name("ray"),
            "start",
            *(["--address", self.address] if self.nodes else head),
            *options,
        ]
        log = Path(self.folder, f"node{len(self.nodes)}.log")
        quick_to_notice = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "500"}
        environment = os.environ | ENVIRONMENT | quick_to_notice | {"HOME": self.folder, "PYTHONUNBUFFERED": "1"}
        with log.open("w") as output:
            self.nodes.append(
                node := subprocess.Popen(command, env=environment, stdout=output, stderr=output, start_new_session=True)
            )
        eventually(lambda: "runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node

    def kill(self, node):
        with suppress(ProcessLookupError):
            os.killpg(node.pid, signal.SIGKILL)
        node.wait()


@contextmanager
def running_cluster(*cores):
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(folder)
        try:
            for count in cores:
                cluster.add_node(count)
            yield cluster
        finally:
            for node in reversed(cluster.nodes):
                cluster.kill(node)
