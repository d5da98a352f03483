"""A process for reading untrusted files, with limits on its time and memory.

GDAL has few drivers there and no network. Where the kernel can, it also keeps the process to its own folder.
"""

import os
import subprocess
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pyogrio
import pyproj.datadir
import rasterio

from overflight.errors import LabelError
from overflight.labels import landlock

MOST_SECONDS = 600
MOST_MEMORY_BYTES = 6 * 2**30  # of address space, and of any one file that it writes

# None of these formats takes its shapes or pixels from another file.
_DRIVERS = {"GPKG", "ESRI Shapefile", "FlatGeobuf", "GeoJSON", "GeoJSONSeq", "ESRIJSON", "TopoJSON", "JSONFG", "KML"}
_DRIVERS |= {"LIBKML", "GTiff", "PNG", "JPEG", "MEM", "Memory"}
_INHERITED = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "SYSTEMROOT", "GDAL_DATA", "PROJ_DATA", "PROJ_LIB")
_SETTINGS = {
    # GDAL and PROJ reach the network only through curl, which gives up on this proxy before it opens a socket.
    "all_proxy": "unsupported://nowhere",
    "PROJ_NETWORK": "OFF",
    "GDAL_DRIVER_PATH": "disable",
    "GDAL_PYTHON_DRIVER_PATH": "disable",
    "GDAL_PAM_ENABLED": "NO",
    "OGR_SQLITE_STATIC_VIRTUAL_OGR": "NO",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # the others reserve address space by the gigabyte
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "PYTHONUTF8": "1",
}


@cache
def _other_drivers() -> str:
    """pyogrio and rasterio each bring a GDAL, and both obey GDAL_SKIP."""
    with rasterio.Env() as gdal:
        return ",".join(sorted({*pyogrio.list_drivers(), *gdal.drivers()} - _DRIVERS))


def run_confined(module: str, folder: Path, name: str) -> None:
    """Run a module with `folder` as its argument, and none of the server's secrets. `name` is of what it reads."""
    environment = {key: os.environ[key] for key in _INHERITED if key in os.environ} | _SETTINGS
    environment |= {"GDAL_SKIP": _other_drivers(), "TMPDIR": str(folder)}
    command, nowhere = [sys.executable, "-P", "-m", module, str(folder)], subprocess.DEVNULL
    try:
        subprocess.run(
            command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere, timeout=MOST_SECONDS, check=True
        )
    except subprocess.TimeoutExpired as cause:
        raise LabelError(f"Reading {name} took more than {MOST_SECONDS:g} seconds, which is the limit.") from cause
    except subprocess.CalledProcessError as cause:
        raise LabelError(f"{name} crashed its reader (status {cause.returncode}). Is it damaged, or huge?") from cause


def confine(folder: Path) -> None:
    """What the confined process does to itself before it reads anything."""
    os.chdir(folder)
    if sys.platform == "linux":
        import resource

        limits = {resource.RLIMIT_AS: MOST_MEMORY_BYTES, resource.RLIMIT_FSIZE: MOST_MEMORY_BYTES}
        # The limit on time also ends a reader whose server has died.
        for kind, most in (limits | {resource.RLIMIT_CPU: MOST_SECONDS, resource.RLIMIT_CORE: 0}).items():
            hard = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)
        if landlock.version():
            landlock.keep_to(folder, _libraries())


def _libraries() -> set[Path]:
    """Where code and its data lie. Not all of `sys.path`, which may hold the user's own folders."""
    specs = map(find_spec, ("numpy", "pyarrow", "pyogrio", "pyproj", "rasterio", "scipy", "shapely"))
    packages = {Path(spec.origin).parents[1] for spec in specs if spec and spec.origin}
    data = [os.environ[name] for name in ("GDAL_DATA", "PROJ_DATA", "PROJ_LIB") if name in os.environ]
    system = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share", Path(sys.base_prefix, "lib"))
    python = sysconfig.get_path("stdlib"), Path(__file__).parents[1], pyproj.datadir.get_data_dir()
    return packages | {Path(str(place)) for place in (*data, *system, *python)}
