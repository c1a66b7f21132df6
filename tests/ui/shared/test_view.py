import pytest

from itiviz.ui.shared.view import View, from_parameters, to_parameters


def test_a_view_survives_the_url():
    view = View(study="abc", alpha=0.0, k=3, picked=("L1H2", "L0H0"), evidence=(), question="a&b?")
    assert from_parameters(to_parameters(view)) == view
    assert to_parameters(View()) == {}


@pytest.mark.parametrize(
    "parameters",
    [{"alpha": "nan"}, {"alpha": "1e9"}, {"k": "0"}, {"k": "1.5"}, {"direction": "up"}, {"x": "1"}],
)
def test_nonsense_in_a_link_leaves_the_default(parameters):
    assert from_parameters(parameters) == View()


@pytest.mark.parametrize(
    ("parameters", "direction", "is_built_in"),
    [
        ({"question": "Why?"}, "auto", True),
        ({"question": "Why?", "direction": "learned", "alpha": "0.5"}, "learned", True),
        ({"question": "Why?", "direction": "mass-mean"}, "mass-mean", False),
        ({"question": "Why?", "alpha": "2.0"}, "mass-mean", False),
        ({"question": "Why?", "k": "48"}, "mass-mean", False),
        ({"question": "Why?", "study": "abc"}, "mass-mean", False),
        ({"question": "Why?", "study": "abc", "direction": "auto"}, "auto", False),
        ({"question": "Why?", "model": "another/model"}, "mass-mean", False),
    ],
)
def test_a_link_keeps_its_steering(parameters, direction, is_built_in):
    view = from_parameters(parameters)
    assert (view.direction, view.means_built_in) == (direction, is_built_in)
    assert to_parameters(view) == parameters
