"""Running a page without a browser."""

from streamlit.testing.v1 import AppTest

from itiviz.core import settings


def visit(page, **parameters):
    app = AppTest.from_file(settings.app_script(), default_timeout=120).switch_page(page)
    app.query_params.update(parameters)
    assert not app.run().exception
    return app


def html(app):
    return " ".join(element.proto.body for element in app.get("html"))


def press(app, label):
    assert (
        not next(button for button in app.button if button.label == label).click().run().exception
    )
