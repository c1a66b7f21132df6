"""What can be scored without reading the model. The shuffled floor is fitted with the probes."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from itiviz.core.arrays import Booleans
from itiviz.data.dataset import Dataset
from itiviz.probing.study.splits import Split


def majority_guess(dataset: Dataset, split: Split) -> Booleans:
    """The commoner training label, for every row."""
    return np.full(len(dataset.rows), dataset.truth[split.train].mean() > 0.5)


def words_guess(dataset: Dataset, split: Split) -> Booleans:
    """A bag-of-words classifier that sees the answers alone, or a premise set's questions."""
    column = "question" if dataset.kind == "premise" else "answer"
    texts = np.array([getattr(row, column) for row in dataset.rows], dtype=object)
    words = TfidfVectorizer(token_pattern=r"\w+|\S|^$", ngram_range=(1, 2))
    classifier = LogisticRegression(C=10, max_iter=1_000)
    classifier.fit(words.fit_transform(texts[split.train]), dataset.truth[split.train])
    return np.asarray(classifier.predict(words.transform(texts)))


def shuffled_labels(dataset: Dataset, split: Split, seed: int) -> Booleans:
    """Permuted within each split, so that test labels reach nothing that is fitted."""
    labels = dataset.truth.copy()
    for number, rows in enumerate((split.train, split.validation, split.test)):
        labels[rows] = np.random.default_rng([seed, number]).permutation(labels[rows])
    return labels
