"""Several machines on this one: network namespaces on a private bridge, and a small disk for them to share."""

import ipaddress
import json
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count

from material import need


def _ip(line):
    return subprocess.run(["ip", *line.split()], check=True, stdout=subprocess.PIPE).stdout


def _free_subnet():
    routes = [ipaddress.ip_network(r["dst"]) for r in json.loads(_ip("-json route") or "[]") if r["dst"] != "default"]
    subnets = (ipaddress.ip_network(f"10.{secrets.randbelow(256)}.{secrets.randbelow(256)}.0/24") for _ in range(100))
    subnet = next((subnet for subnet in subnets if not any(map(subnet.overlaps, routes))), None)
    need(subnet, "a free subnet in 10.0.0.0/8")
    return subnet


@dataclass(frozen=True)
class Machine:
    """It reaches the bridge's subnet and nothing else."""

    name: str  # of its namespace, and of its port on the bridge
    bridge: str

    @property
    def prefix(self):
        return "ip", "netns", "exec", self.name

    def plug_in(self):
        _ip(f"link set {self.name} master {self.bridge} up")

    def unplug(self):
        """Packets vanish, and neither end is told."""
        _ip(f"link set {self.name} nomaster")


class Network(ExitStack):
    """A context manager, which removes all that it made. This machine is at `host`."""

    def __enter__(self):
        need(shutil.which("ip"), "ip, the program of iproute2")
        self._bridge, self._subnet, self._numbers = f"ofl{secrets.token_hex(3)}", _free_subnet(), count(2)
        self.host = str(self._subnet[1])
        with ExitStack() as made:
            is_allowed = subprocess.run(["ip", "netns", "add", self._bridge], capture_output=True).returncode == 0
            need(is_allowed, "the right to make network namespaces")
            _ip(f"netns delete {self._bridge}")
            # Without an address of its own a bridge borrows a port's, and changes it when that is unplugged.
            _ip(f"link add {self._bridge} address 02:00:00:00:00:01 type bridge")
            made.callback(_ip, f"link delete {self._bridge}")
            _ip(f"address add {self.host}/24 dev {self._bridge}")
            _ip(f"link set {self._bridge} up")
            self.push(made.pop_all())
        return self

    def new_machine(self):
        number = next(self._numbers)
        name = f"{self._bridge}-{number}"
        _ip(f"netns add {name}")
        self.callback(_ip, f"netns delete {name}")
        _ip(f"link add {name} type veth peer name eth0 netns {name}")
        self.callback(_ip, f"link delete {name}")  # or a dead machine's sockets would keep it for minutes
        _ip(f"-netns {name} address add {self._subnet[number]}/24 dev eth0")
        _ip(f"-netns {name} link set eth0 up")
        _ip(f"-netns {name} link set lo up")
        machine = Machine(name, self._bridge)
        machine.plug_in()
        return machine


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "overflight-test", folder]
    need(subprocess.run(mount, capture_output=True).returncode == 0, "the right to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
