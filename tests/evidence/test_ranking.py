from itiviz.data.structure.reading import Document
from itiviz.evidence.passages import passages
from itiviz.evidence.ranking import Match, merged


def test_merging_goes_by_places_so_one_query_with_high_scores_cannot_crowd_out_another():
    (passage,) = passages(Document("", "Owls hunt. Cows moo. Bees hum. Cats purr.", "farm"))
    owls, cows, bees, cats = passage.excerpts
    about_the_story = [Match(owls, 0.9, 1), Match(cows, 0.8, 1), Match(bees, 0.7, 1)]
    about_the_claim = [Match(cats, 0.3, 0), Match(bees, 0.2, 0)]
    best_first = [match.excerpt for match in merged([about_the_story, about_the_claim])]
    assert best_first == [bees, owls, cats, cows]
