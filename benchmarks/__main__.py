"""Run the benchmarks (arguments go to pytest) and rewrite the performance page."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness.page import write_page
from lowdim._runtime.cpu import tier

# Peers get the BLAS kernel of the tier that lowdim runs on, whatever their OpenBLAS would have guessed.
environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_L2_SIZE"}
if kernel := {"avx512": "SkylakeX", "avx2": "Haswell"}.get(tier()):
    environment["OPENBLAS_CORETYPE"] = kernel

folder = Path(__file__).parent
options = ["-q", "-s", "--benchmark-quiet", "-Wignore", "-opython_files=bench_*.py", "-ofilterwarnings="]
status = subprocess.call([sys.executable, "-m", "pytest", folder, *options, *sys.argv[1:]], env=environment)
write_page()
sys.exit(status)
