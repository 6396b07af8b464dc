"""Runs fitbook beside its peers and prints Markdown. `scripts/bench [PART...]` sets it up and calls it."""

import sys
import tempfile
from pathlib import Path

import features
import first_reads
import lesson

PARTS = [lesson.kernels, lesson.single_cells, lesson.render, lesson.classroom]
PARTS += [features.fits, features.shaped_fits, features.long_fits, features.tables, features.records]
PARTS += [first_reads.first_reads, features.growth]

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {unknown.pop()}. The parts are {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](Path(work))
