"""The home page: build a study (one model probed on one data set), or reopen a saved one."""

from itiviz.ui.home import building, machine, studies
from itiviz.ui.shared import shell

with shell.page("itiviz", "Does a language model know when something is false?"):
    studies.show_introduction()
    building.show_form()
    studies.show_saved()
    machine.show()
