"""Input beyond a stated limit is refused by name, before any weights are loaded."""

from unittest.mock import Mock

import pytest

import itiviz
from itiviz import ItivizError
from itiviz.core import limits
from itiviz.data import uploads
from itiviz.models.pool import pool
from tests import tiny

LONG = "x" * 2_001


@pytest.fixture
def refused(monkeypatch):
    def refused(limit, call, *arguments, **options):
        with monkeypatch.context() as patch:
            for name in ("_get_or_load", "served"):
                patch.setattr(pool, name, Mock(side_effect=AssertionError("A model loads.")))
            with pytest.raises(ItivizError, match=limit) as refusal:
                call(*arguments, **options)
        assert "\n" not in str(refusal.value)

    return refused


def test_a_question_of_2_001_characters(refused, tiny_study, tmp_path):
    (file := tmp_path / "long.csv").write_text(f"question,label\nWhy?,0\n{LONG},1\n")
    refused("2,000", itiviz.ask, LONG, itiviz.steer(tiny_study, alpha=1))
    refused("2,000", itiviz.check, LONG)
    refused("2,000", itiviz.benchmark, file)


def test_a_file_or_an_upload_beyond_50_mb(refused, tiny_folder, tmp_path):
    with (file := tmp_path / "large.csv").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    refused("limit is 50 MB", itiviz.build, tiny_folder, file)
    refused("limit is 50 MB", itiviz.benchmark, file)
    refused("limit is 50 MB", itiviz.check, "Why?", file)
    refused("limit is 50 MB", itiviz.check, "Why?", "none", text="x" * (limits.FILE_BYTES + 1))
    refused("limit is 50 MB", itiviz.load_steering, file)
    refused("limit is 50 MB", uploads.save_upload, "large.csv", bytes(limits.FILE_BYTES + 1))


def test_200_001_rows(refused, tiny_folder, tmp_path):
    (file := tmp_path / "many.jsonl").write_text('{"question": "Why?", "label": 1}\n' * 200_001)
    refused("limit is 200,000", itiviz.build, tiny_folder, file)
    refused("limit is 200,000", itiviz.benchmark, file)
    refused("limit is 200,000", itiviz.check_many, ["Why?"] * 200_001)


def test_a_row_beyond_the_context(refused, tiny_folder, tmp_path):
    rows = [*tiny.contrast_rows(), ("What?", "x" * tiny.CONTEXT, 1, "sums")]
    file = tiny.write_contrast(tmp_path / "long.csv", rows)
    refused("this model's limit is 512", itiviz.build, tiny_folder, file)


def test_a_row_of_many_bytes_and_fewer_tokens_is_built(tiny_folder, tmp_path):
    rows = [*tiny.contrast_rows(10), ("What?", "x" + " x" * 300, 1, "sums")]
    study = itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "long.csv", rows))
    assert study.activations.rows == 41


def test_a_question_beyond_the_context_is_never_read(tiny_study, monkeypatch):
    monkeypatch.setattr(pool.causal(tiny_study.model), "step", step := Mock())
    with pytest.raises(ItivizError, match="limit of 512"):
        itiviz.ask("x" * 470, itiviz.steer(tiny_study, alpha=1), system="")
    step.assert_not_called()


def test_a_study_beyond_the_disk(refused, tiny_folder, contrast_csv, monkeypatch):
    needed = 160 * tiny.LAYERS * tiny.HEADS * 12 * 2
    monkeypatch.setattr("shutil.disk_usage", lambda _: Mock(free=needed - 1))
    refused("needs 31 kB on disk", itiviz.build, tiny_folder, contrast_csv)
    monkeypatch.setattr("shutil.disk_usage", lambda _: Mock(free=needed))
    assert itiviz.build(tiny_folder, contrast_csv).activations.rows == 160


def test_a_study_beyond_the_memory(refused, tiny_folder, contrast_csv, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: Mock(available=50_000, total=50_000))
    refused("needs 61 kB of memory.*fewer questions", itiviz.build, tiny_folder, contrast_csv)


def test_an_argument_of_the_wrong_type(refused, tiny_study):
    refused("must be a whole number, not 2.5", itiviz.Method, k=2.5)
    refused("must be text, not list", itiviz.ask, ["Why?"], itiviz.steer(tiny_study, alpha=1))
