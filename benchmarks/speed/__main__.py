"""Time each job beside its peers, and write the ratios to benchmarks/out/ratios.json."""

import argparse
import json
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.speed import standins
from benchmarks.speed.shared import Bench, hardware
from itiviz.core.settings import CPU_MODEL, SMALL_MODEL

RACES = ("extraction", "probes", "decoding", "sweep", "learning", "cold")
ON_REQUEST = ("precision", "confidence", "scan", "pages", "growth", "large")
OUT = Path(__file__).parents[1] / "out"


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = f"By default {', '.join(RACES)}. Also {', '.join(ON_REQUEST)}."
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=jobs)
    parser.add_argument("--data", default="starter", help="A contrast set with questions.")
    parser.add_argument(
        "--random-weights", action="store_true", help="Models of the same shapes; no download."
    )
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*RACES, *ON_REQUEST}:
        parser.error(f"no job {unknown.pop()}")
    return options


def main():
    options, path = arguments(), OUT / "ratios.json"
    OUT.mkdir(exist_ok=True)
    ratios = json.loads(path.read_bytes()) if options.jobs and path.exists() else {}
    print(hardware())
    with tempfile.TemporaryDirectory(dir=OUT) as cache:
        os.environ |= {"ITIVIZ_CACHE": cache, "ITIVIZ_WIKIPEDIA_URL": "off"}
        models = [SMALL_MODEL, CPU_MODEL]
        if options.random_weights:
            models = [standins.saved(name, options.data) for name in models]
        for job in options.jobs or RACES:
            print(job, flush=True)
            ratios |= import_module(f"benchmarks.speed.{job}").run(Bench(options.data, *models))
            path.write_text(json.dumps(ratios, indent=2) + "\n")
    for key, ratio in ratios.items():
        print(f"{key:32}{'not run' if ratio is None else f'{ratio:.3g}'}")


if __name__ == "__main__":
    main()
