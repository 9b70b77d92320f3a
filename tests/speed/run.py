"""Times each feature beside its baseline, and prints the tables of docs/performance.md.

make bench                      all of it
make bench ARGS="library store" some parts
"""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

PARTS = ("library", "inputs", "evaluate", "pictures", "store", "workbook", "studies", "scale")

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])  # for the tests' helpers
    for part in sys.argv[1:] or PARTS:
        print(f"\n### {part}\n")
        print("| Work | faceveil | Baseline | The baseline's time | Baseline / faceveil |\n|---|---|---|---|---|")
        module = import_module(f"speed.{part}")
        with TemporaryDirectory() as scratch, threadpool_limits(1):
            for row in module.rows(Path(scratch)):
                print(row, flush=True)
