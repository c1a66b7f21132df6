"""The Evaluate page: find out whether a steering helps and at which α, and export it."""

from itiviz.ui.evaluate import sections
from itiviz.ui.shared import shell

with shell.page("Evaluate", "Test the steering on many questions, and take it with you."):
    sections.show()
