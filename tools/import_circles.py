"""An import-linter contract: no module imports itself, directly or through other modules.

import-linter's own `acyclic_siblings` treats a folder as one unit, so it would also refuse two
folders whose modules import each other with no circle among the modules.
Imports inside functions and under TYPE_CHECKING count too.
"""

from graphlib import CycleError, TopologicalSorter

from importlinter import Contract, ContractCheck, output


class NoImportCircles(Contract):
    def check(self, graph, verbose):
        imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            circle = error.args[1]
            return ContractCheck(kept=False, metadata={"circle": circle})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" is imported by ".join(check.metadata["circle"]))
