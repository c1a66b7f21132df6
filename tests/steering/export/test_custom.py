"""A user's own shifts are a steering, which can be set beside another at equal KL."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import itiviz
from itiviz import ItivizError
from itiviz.steering.measures.questions import split_questions
from itiviz.steering.results import display
from tests import tiny
from tests.models import reference

pytestmark = pytest.mark.usefixtures("little_general_text")
IDS = torch.tensor([[1, 50, 51, 52, 53]])
SHAPE = (2, 4, 12)
QUICK = itiviz.Protocol(control=False)


@pytest.fixture
def shifts():
    """Two heads have a shift, in numbers that bfloat16 holds exactly."""
    array = np.zeros(SHAPE)
    array[0, 1], array[1, 3] = np.arange(12) / 4, -2
    return array


def test_every_form_gives_the_same_steering(shifts, tiny_folder, tmp_path):
    tensor = torch.tensor(shifts, dtype=torch.bfloat16)
    by_name = {"L0H1": tensor[0, 1].clone(), "L1H3": tensor[1, 3].clone()}
    np.save(tmp_path / "a.npy", shifts)
    np.savez(tmp_path / "b.npz", shifts)
    np.savez(tmp_path / "c.npz", L0H1=shifts[0, 1], L1H3=shifts[1, 3])
    save_file({"shifts": tensor}, tmp_path / "d.safetensors")
    save_file(by_name, tmp_path / "e.safetensors")
    forms = [shifts, tensor.requires_grad_(), by_name, {(0, 1): shifts[0, 1], (1, 3): shifts[1, 3]}]
    steerings = [itiviz.custom_steering(form, tiny_folder) for form in forms]
    steerings += [itiviz.load_steering(path, tiny_folder) for path in tmp_path.iterdir()]
    assert len(steerings) == 9
    for steering in steerings:
        assert steering.setting.heads == ("L0H1", "L1H3")
        assert steering.at(-2).shift() == pytest.approx(-2 * shifts)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
@torch.no_grad()
def test_a_vector_for_the_attention_output_is_added_exactly(family):
    module = tiny.module(family)
    for projection in reference.projections(module):
        if projection.bias is not None:
            projection.bias += 0.5
    vectors = torch.zeros(tiny.LAYERS, tiny.HIDDEN)
    vectors[0] = torch.linspace(-3, 3, tiny.HIDDEN)
    with reference.projections(module)[0].register_forward_hook(lambda *call: call[2] + vectors[0]):
        expected = module(IDS).logits
    with itiviz.steered(module, {"attention_output": vectors}, positions="all"):
        torch.testing.assert_close(module(IDS).logits, expected, atol=2e-3, rtol=0)
    assert not torch.allclose(module(IDS).logits, expected, atol=0.1)


def test_a_vector_that_the_heads_cannot_add_exactly_is_refused(tiny_folder, tmp_path):
    shifts = {"attention_output": np.ones((tiny.LAYERS, tiny.HIDDEN))}
    with pytest.raises(ItivizError, match="No shift of layer 0's heads"):
        itiviz.steered(tiny.module(head_dim=2), shifts).__enter__()
    path = itiviz.save_steering(itiviz.custom_steering(shifts, tiny_folder), tmp_path / "s")
    for source in (shifts, path):
        with pytest.raises(ItivizError, match="only in float32"):
            itiviz.steered(tiny.module().bfloat16(), source).__enter__()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.ones((2, 4, 11)), r"\(2, 4, 11\).*\(2, 4, 12\)"),
        (np.ones((2, tiny.HIDDEN)), "does not say where it is added"),
        ({1: np.ones(tiny.HIDDEN)}, "does not say where it is added"),
        ({"attention_output": np.ones((2, 5))}, "hidden size is"),
        (np.zeros(SHAPE), "all zero"),
        (np.full(SHAPE, np.nan), "finite"),
        (np.ones(SHAPE, dtype=complex), "real numbers"),
        ({"L2H0": np.ones(12)}, "no L2H0"),
        ({"L1H0": np.ones(3)}, "12 numbers"),
        ("shifts.pt", "pickle"),
        ("missing.npy", "No file of shifts"),
    ],
)
def test_bad_shifts_are_refused_with_their_cause(bad, message, tiny_folder):
    with pytest.raises(ItivizError, match=message):
        itiviz.custom_steering(bad, tiny_folder)


def test_an_array_of_objects_is_not_unpickled(tiny_folder, tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"L0H0": 1}]), allow_pickle=True)
    with pytest.raises(ItivizError, match="holds no array of numbers"):
        itiviz.load_steering(tmp_path / "a.npy", tiny_folder)


def test_it_is_swept_and_saved_like_any_steering(shifts, tiny_folder, contrast_csv, tmp_path):
    steering = itiviz.custom_steering(shifts, tiny_folder, on_prompt=True).at(2)
    assert itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.pt")) == steering
    swept = itiviz.sweep(steering, protocol=itiviz.Protocol(on=str(contrast_csv), questions=2))
    assert len(swept["parts"][0]["cells"]) == 5
    assert "fitted on is unknown" in swept["reading"]


def test_no_study_makes_custom_shifts(tiny_study):
    with pytest.raises(ItivizError, match="direction must be one of"):
        itiviz.steer(tiny_study, direction="custom")
    with pytest.raises(ItivizError, match="direction must be one of"):
        itiviz.sweep(tiny_study, itiviz.Grid(alphas=[1], direction="custom"))


def test_rivals_get_the_steerings_kl(shifts, tiny_study):
    steering = itiviz.steer(tiny_study, alpha=1, heads=4)
    rivals = {"Scaled": 8 * steering.shift(), "Other": shifts}
    result = itiviz.compare_steerings(steering, rivals)
    own, scaled, other = result["rows"]
    assert [scaled["kl"], other["kl"]] == pytest.approx([own["kl"]] * 2, rel=0.05)
    assert scaled["settings"][0]["alpha"] == pytest.approx(1 / 8, rel=0.05)
    lead = own["steered"]["mc2"] - other["steered"]["mc2"]
    assert other["lead"]["mc2"]["mean"] == pytest.approx(lead)
    assert own["steered"] == pytest.approx(itiviz.evaluate(steering, QUICK)["steered"])
    assert "What “Other” was fitted on is unknown" in " ".join(result["warnings"])
    assert [row["Steerings"] for row in display.comparison(result)][2:] == ["Scaled", "Other"]


def test_a_rivals_training_questions_are_left_out(tiny_study, tiny_folder, contrast_csv):
    other_study = itiviz.build(tiny_folder, contrast_csv, seed=1)
    tested = [set(split_questions(study, "test")) for study in (tiny_study, other_study)]
    rivals = {"Seed 1": itiviz.steer(other_study, alpha=1)}
    result = itiviz.compare_steerings(itiviz.steer(tiny_study, alpha=1), rivals)
    assert result["n"] == len(tested[0] & tested[1]) < len(tested[0])


def test_a_rival_for_another_model_is_refused(shifts, tiny_study, tmp_path):
    stranger = itiviz.custom_steering(shifts, tiny.save(tmp_path / "stranger", seed=1))
    with pytest.raises(ItivizError, match="other weights"):
        itiviz.compare_steerings(itiviz.steer(tiny_study, alpha=1), {"Stranger": stranger})


def test_the_command_compares_two_files(shifts, tiny_folder, tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", shifts)
    np.save("b.npy", -shifts)
    options = (
        "--model",
        tiny_folder,
        "--on",
        tiny.write_contrast(tmp_path / "q.csv", tiny.contrast_rows(50)),
    )
    status, out, _ = run("evaluate", "--steering", "a.npy", "--against", "b.npy", *options)
    assert status == 0
    assert "On 40 test questions at KL" in out
    assert "“b.npy”: " in out
