"""Learn one model's built-in offsets, and write them into the package.

python tools/learn_offsets.py [MODEL]

Use an empty ITIVIZ_CACHE, or offsets that were learned before are written instead. The file that
this writes has no confidence and no premise gate, so run tools/fit_confidence.py afterwards.
"""

import resource
import sys
import time

import itiviz
from itiviz.cli.output import progress_bar
from itiviz.core.settings import CPU_MODEL, GPU_MODEL
from itiviz.data.catalog import CLASSROOM
from itiviz.steering.learning import shipped
from itiviz.steering.learning.training import learn_offsets


def main(model=CPU_MODEL):
    path = {CPU_MODEL: shipped.PATH, GPU_MODEL: shipped.LARGE_PATH}[model]
    with progress_bar() as progress:
        study = itiviz.build(model, CLASSROOM, progress=progress)
        start = time.perf_counter()
        learn_offsets(study, progress)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Learning took {time.perf_counter() - start:.0f} s and at most {peak:.1f} GB.")
    itiviz.save_steering(itiviz.steer(study, direction="learned"), path, overwrite=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
