from dataclasses import astuple

import pytest

from itiviz.ui.shared import url
from itiviz.ui.shared.view import QuestionView, SteeringView, StudyView, View


def test_no_two_fields_share_a_parameter():
    assert len(url.parameters()) == sum(len(record) for record in astuple(View()))


def test_a_view_survives_the_url():
    view = View(
        study=StudyView(id="abc"),
        steering=SteeringView(alpha=0.0, k=3, picked=("L1H2", "L0H0")),
        question=QuestionView(text="a&b?", evidence=()),
    )
    assert url.from_query(url.to_query(view)) == view
    assert url.to_query(View()) == {}


@pytest.mark.parametrize(
    "parameters",
    [{"alpha": "nan"}, {"alpha": "1e9"}, {"k": "0"}, {"k": "1.5"}, {"direction": "up"}, {"x": "1"}],
)
def test_nonsense_in_a_link_leaves_the_default(parameters):
    assert url.from_query(parameters) == View()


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
    view = url.from_query(parameters)
    assert (view.steering.direction, view.means_built_in) == (direction, is_built_in)
    assert url.to_query(view) == parameters
