"""Builds, sweeps, edits, damage, copies and removals, in any order.

Every figure that comes back equals a fresh cache's, or there is a message.
"""

import itertools
import shutil
from collections import Counter
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import itiviz
from itiviz import Grid, ItivizError, Protocol
from itiviz.backend.copying import copy_study
from itiviz.steering.evaluation.sweeps import SWEEPING
from itiviz.steering.results.kinds import Sweep
from itiviz.steering.results.saved import find_result
from tests import tiny
from tests.close import about

TEXTS = ("Rain falls on the hills. " * 2, "Owls hunt mice at night. " * 2)
HARM = {
    "zeroed": lambda content, at: (
        content[:at] + bytes(len(content[at : at + 64])) + content[at + 64 :]
    ),
    "flipped": lambda content, at: content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :],
    "cut": lambda content, at: content[:at],
}
KINDS = ("activations/*/*", "studies/*/*.*", "studies/*/results/*", "studies/*/*/**/*.*")


class Inputs:
    """A model, a data set and a text in a folder of their own, each in version 0 or 1."""

    def __init__(self, folder, models, **versions):
        self.folder, self.models, self.versions = folder, models, {}
        for name in ("model", "data", "text"):
            self.edit(name, versions.get(name, 0))

    def edit(self, name, version):
        self.versions[name] = version
        if name == "model":
            shutil.copytree(self.models[version], self.folder / "model", dirs_exist_ok=True)
        elif name == "data":
            tiny.write_contrast(self.folder / "data.csv", tiny.contrast_rows(20 + 2 * version))
        else:
            (self.folder / "text.txt").write_text(TEXTS[version])

    def build(self):
        return itiviz.build(self.folder / "model", self.folder / "data.csv")

    def sweep(self, study, alphas, how, **options):
        grid = Grid(alphas=alphas, ks=[2], selection="points" if how == "points" else "heads")
        protocol = Protocol(questions=4, text=str(self.folder / "text.txt"), folds=how == "folds")
        return cells(itiviz.sweep(study, grid, protocol, **options))


def cells(sweep):
    return {(part["name"], c["alpha"]): c for part in sweep["parts"] for c in part["cells"]}


def test_every_figure_equals_a_fresh_caches_or_there_is_a_message(tmp_path, monkeypatch):
    models = [tiny.save(tmp_path / f"model-{seed}", seed=seed) for seed in (0, 1)]
    folders, seen = (tmp_path / str(number) for number in itertools.count()), Counter()

    @cache
    def fresh(model, data, text, how):
        with monkeypatch.context() as patch:
            patch.setenv("ITIVIZ_CACHE", str(next(folders)))
            inputs = Inputs(next(folders), models, model=model, data=data, text=text)
            return (study := inputs.build()).accuracy, inputs.sweep(study, [1, 2, 3], how)

    class Machine(RuleBasedStateMachine):
        @initialize()
        def start(self):
            self.inputs, self.caches = Inputs(next(folders), models), [next(folders), next(folders)]
            self.switch()
            self.build()

        @rule()
        def switch(self):
            self.caches.reverse()
            monkeypatch.setenv("ITIVIZ_CACHE", str(self.caches[0]))

        @rule()
        def build(self):
            """Never a message: building again is the advice that the others give."""
            study, versions = self.inputs.build(), self.inputs.versions
            self.id, self.built = study.id, (versions["model"], versions["data"])
            assert study.accuracy == about(fresh(*self.built, 0, "plain")[0])

        @rule(
            alphas=st.sets(st.integers(1, 3), min_size=1),
            how=st.sampled_from(["plain", "plain", "folds", "points"]),
            meanwhile=st.sampled_from([None, "edit", "remove"]),
        )
        def sweep(self, alphas, how, meanwhile):
            text = self.inputs.versions["text"]

            def interfere(stage, *_):
                if stage == SWEEPING and meanwhile == "edit":
                    self.inputs.edit("text", 1 - text)
                elif stage == SWEEPING and meanwhile == "remove":
                    with pytest.raises(ItivizError, match="is running"):
                        itiviz.remove_study(self.id)

            try:
                found = self.inputs.sweep(
                    itiviz.open_study(self.id), alphas, how, progress=interfere
                )
            except ItivizError:
                seen["messages"] += 1
                self.build()
                return
            expected = fresh(*self.built, text, how)[1]
            assert found == about({key: cell for key, cell in expected.items() if key[1] in alphas})
            seen["sweeps"] += 1

        @rule(name=st.sampled_from(["model", "data", "text"]))
        def edit(self, name):
            self.inputs.edit(name, 1 - self.inputs.versions[name])

        @rule(
            kind=st.sampled_from(KINDS),
            harm=st.sampled_from(list(HARM)),
            share=st.floats(0, 0.99),
            place=st.floats(0, 1),
        )
        def damage(self, kind, harm, share, place):
            paths = sorted(self.caches[0].glob(kind), key=lambda path: path.stat().st_mtime_ns)
            for path in paths[int(share * len(paths)) :][:1]:
                if content := path.read_bytes():
                    path.write_bytes(HARM[harm](content, int(place * (len(content) - 1))))

        @rule()
        def copy(self):
            with suppress(ItivizError):
                before = self.scored(self.caches[1]) | self.scored(self.caches[0])
                copy_study(self.id, self.caches[1])
                assert self.scored(self.caches[1]) == before
                seen["copies"] += 1

        @rule()
        def remove(self):
            with suppress(ItivizError):
                itiviz.remove_study(self.id)
            assert not (self.caches[0] / "studies" / self.id).exists()

        def scored(self, folder):
            """The cells that a cache lists for the study, each of them checked."""
            found = set()
            for path in folder.glob(f"studies/{self.id}/results/*"):
                with suppress(ItivizError):
                    if sweep := find_result(Sweep, path):
                        how = "folds" if sweep.protocol.folds else sweep.grid.selection
                        options = (
                            fresh(*self.built, t, how.replace("heads", "plain")) for t in (0, 1)
                        )
                        own = cells(sweep)
                        assert own in [about({k: right[k] for k in own}) for _, right in options]
                        found |= {(path.name, key) for key in own}
            return found

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=40))
    assert min(seen[name] for name in ("sweeps", "messages", "copies")) > 0
