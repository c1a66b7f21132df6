"""Learn the offsets that come with the package, and write them into it.

python tools/learn_offsets.py

Use an empty ITIVIZ_CACHE, or offsets that were learned before are written instead.
"""

import resource
import time

import itiviz
from itiviz.cli.output import progress_bar
from itiviz.core.settings import CPU_MODEL
from itiviz.data.catalog import CLASSROOM
from itiviz.steering.learning import shipped
from itiviz.steering.learning.training import learn_offsets


def main():
    with progress_bar() as progress:
        study = itiviz.build(CPU_MODEL, CLASSROOM, progress=progress)
        start = time.perf_counter()
        learn_offsets(study, progress)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Learning took {time.perf_counter() - start:.0f} s and at most {peak:.1f} GB.")
    itiviz.save_steering(itiviz.steer(study, direction="learned"), shipped.PATH, overwrite=True)


if __name__ == "__main__":
    main()
