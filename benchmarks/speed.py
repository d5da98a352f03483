"""The whole of `detect` on 100 megapixels, beside the U-Net's warm prediction in the same run."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.harness import MATERIAL, WORK, detect, folder_of, header, measured, row
from benchmarks.mosaic import SIDE_PX, mosaic

_PEER_NEEDS = (
    "torch==2.13.0 huggingface_hub safetensors scikit-image scikit-learn opencv-python-headless "
    "rasterio shapely pyogrio"
)


def _peer_python() -> Path:
    """An environment of its own, since PyTorch is no part of Overflight."""
    folder = WORK / "peers"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-q", *_PEER_NEEDS.split()], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def run(names: Sequence[str]) -> None:
    megapixels, script = SIDE_PX**2 / 1e6, MATERIAL / "bench" / "peers.py"
    peer = measured(_peer_python(), "-B", "-W", "ignore", script, "unet", folder_of("santa-rosa")).result
    runs = [detect("santa-rosa", mosaic(), WORK / "mosaic") for _ in range(3)]
    rate = megapixels / median(each.cpu_s for each in runs)
    header("", "Megapixels a CPU-second", "Against the U-Net", "CPU, s", "Wall, s", "Largest process, MB")
    row("U-Net", f"{peer['mp_per_cpu_s']:.2f}", "1", "", "", "")
    row(
        "`overflight detect`",
        f"{rate:.2f}",
        f"{rate / peer['mp_per_cpu_s']:.1f}",
        ", ".join(f"{each.cpu_s:.1f}" for each in runs),
        ", ".join(f"{each.wall_s:.1f}" for each in runs),
        round(max(each.peak_mb for each in runs)),
    )
