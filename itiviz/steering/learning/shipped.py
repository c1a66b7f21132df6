"""The offsets that come with the package, for the default model on a CPU."""

from functools import cache
from pathlib import Path

from itiviz.probing.study.study import Study
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.export.files import SteeringFile, read_file

PATH = Path(__file__).with_name("shipped.safetensors")


@cache
def shipped() -> SteeringFile:
    """`tools/learn_offsets.py` writes it."""
    return read_file(PATH)


def shipped_offsets(study: Study) -> Vectors | None:
    """If this is the very study that they were learned on. A fold of it is not."""
    file = shipped()
    if study.id == file.study_id and not study.refit:
        return Vectors(file.unit, file.false_unit, file.heads)
    return None
