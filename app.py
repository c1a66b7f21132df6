"""The home page: three ways in, then the studies (each is one model probed on one data set)."""

from itiviz.ui.home import building, machine, studies, ways_in
from itiviz.ui.shared import shell

with shell.page("itiviz", "Does a language model know when something is false?"):
    ways_in.show()
    studies.show_saved()
    building.show_form()
    machine.show()
