"""Time each job beside its peers. Writes benchmarks/out/ratios.json: the peer's time over ours."""

import argparse
import json
import os
import tempfile
from importlib import import_module
from pathlib import Path

JOBS = ("extraction", "probes", "decoding", "sweep")
OUT = Path(__file__).parents[1] / "out"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"Of {', '.join(JOBS)}; or all.")
    parser.add_argument("--data", default="starter", help="A contrast set with questions.")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no job {unknown.pop()}")
    OUT.mkdir(exist_ok=True)
    path = OUT / "ratios.json"
    ratios = json.loads(path.read_bytes()) if options.jobs and path.exists() else {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ITIVIZ_CACHE"] = cache
        for job in options.jobs or JOBS:
            print(job)
            ratios |= import_module(f"benchmarks.speed.{job}").run(options.data)
            path.write_text(json.dumps(ratios, indent=2) + "\n")
    for key, ratio in ratios.items():
        print(f"{key:28}{'not run' if ratio is None else f'{ratio:.2f}'}")


main()
