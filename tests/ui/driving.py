"""Running a page without a browser."""

from streamlit.testing.v1 import AppTest

from itiviz.backend import jobs
from itiviz.core import settings

ME = "a" * 32


def visit(page, *, visitor=ME, **parameters):
    """A second visit by the same `visitor` is a reload."""
    app = AppTest.from_file(settings.app_script(), default_timeout=120).switch_page(page)
    app.session_state["visitor"] = visitor
    app.query_params.update(parameters)
    assert not app.run().exception
    return app


def html(app):
    return " ".join(element.proto.body for element in app.get("html"))


def press(app, label):
    assert (
        not next(button for button in app.button if button.label == label).click().run().exception
    )


def widget(app, kind, label):
    return next(each for each in app.get(kind) if each.label == label)


def choose(app, label, value):
    assert not widget(app, "selectbox", label).set_value(value).run().exception


def job(slot):
    return jobs.latest(slot, ME)
