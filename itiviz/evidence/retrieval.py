"""One question's search for evidence: passages first, then their units."""

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.evidence.passages import passages
from itiviz.evidence.premises import is_ambiguous
from itiviz.evidence.ranking import Match, Rankers, ranked
from itiviz.evidence.sources import Sources

_BEHIND, _UNRELATED = 0.42, -0.1


class Retrieval:
    """A source that fails leaves a notice. The rest go on."""

    def __init__(self, sources: Sources, query: str, rankers: Rankers) -> None:
        self.notices, self._collections = list(sources.notices), []
        for source in sources.opened:
            try:
                self._collections.append(source.collection(query))
            except ItivizError as error:
                self.notices.append(str(error))
        self._rankers, self._found = rankers, dict[str, list[Match]]()
        self._given = [
            e for each in sources.given for part in passages(each) for e in part.excerpts
        ]
        self._passages = [part for each in self._collections for part in each.by_keywords(query)]

    def given(self, text: str) -> list[Match]:
        return ranked(text, self._given, self._rankers)[: limits.SENTENCES]

    def searched(self, text: str) -> list[Match]:
        """The best first, from the passages for the question and for `text`."""
        if text not in self._found:
            own = (part for each in self._collections for part in each.by_keywords(text))
            pool = (excerpt for part in (*own, *self._passages) for excerpt in part.excerpts)
            near = (e for each in self._collections for e in each.by_meaning(text, self._rankers))
            self._found[text] = ranked(text, pool, self._rankers, near)
        return self._found[text]

    def nearest(self, text: str, k: int) -> list[Match]:
        """The given units, then the best k that were searched for."""
        return [*self.given(text), *self.searched(text)[:k]]

    def relevant(self, text: str, k: int) -> list[Match]:
        """What a verdict on the text may rest on."""
        return unambiguous(self._close(text, k))

    def ambiguous(self, text: str, k: int) -> list[Match]:
        """What would be `relevant`, but is listed as a myth."""
        return [match for match in self._close(text, k) if is_ambiguous(match.excerpt)]

    def _close(self, text: str, k: int) -> list[Match]:
        """`nearest` without what is far behind the best, or unrelated by every ranker."""
        found = [match for match in self.searched(text)[:k] if match.score > _UNRELATED]
        return [*self.given(text), *(m for m in found if m.score >= found[0].score - _BEHIND)]


def unambiguous(matches: list[Match]) -> list[Match]:
    return [match for match in matches if not is_ambiguous(match.excerpt)]
