"""Megabytes that mien and its peers take once installed, with all that they need: `python benchmarks/sizes.py`."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
INSTALLS = {
    "mien": [ROOT],
    "YuNet and SFace, without their model files": ["onnxruntime", "opencv-python-headless"],
    "dlib": ["dlib-bin", "face-recognition-models", "numpy", "pillow"],
    "OpenCV's LBPH": ["opencv-contrib-python-headless"],
}


def main():
    pins = [f"--constraint={ROOT / name}" for name in ("constraints.txt", "benchmarks/requirements.txt")]
    for name, packages in INSTALLS.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, *pins, *packages]
            subprocess.run(command, check=True)
            size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        print(f"| {name} | {size / 1e6:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
