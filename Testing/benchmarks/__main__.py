"""Run the benchmarks whose names hold a word, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

for path in sorted(Path(__file__).parent.glob(f"*{sys.argv[1]}*.py")):
    print(f"## {path.stem}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{path.stem}"], check=True)
