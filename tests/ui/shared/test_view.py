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
