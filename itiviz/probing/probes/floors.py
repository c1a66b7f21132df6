"""Baselines for the accuracy of a probe, which tells true from false by an attention head's output.

They are called floors, because a probe's accuracy means something only above them.

- Majority: always guess the commoner label.
- Words: a bag-of-words classifier, which sees the text and not the model.
- Shuffled: the best head's probe when the labels are shuffled. `fitting.py` fits those probes.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from itiviz.core.arrays import Booleans
from itiviz.data.dataset import Dataset
from itiviz.probing.study.splits import Split


def majority_guess(dataset: Dataset, split: Split) -> Booleans:
    """Predict the commoner training label for every row."""
    return np.full(len(dataset.rows), dataset.truth[split.train].mean() > 0.5)


def words_guess(dataset: Dataset, split: Split) -> Booleans:
    """Predict every row's label from TF-IDF of its words and word pairs, fitted on training rows.

    The classifier sees only the answers. A "premise" set has none: its rows are questions, labelled
    by whether they assume something false. There it sees the questions.
    """
    column = "question" if dataset.kind == "premise" else "answer"
    texts = np.array([getattr(row, column) for row in dataset.rows], dtype=object)
    # A token is a word (\w+), a punctuation mark (\S), or a whole text that is empty (^$).
    vectorizer = TfidfVectorizer(token_pattern=r"\w+|\S|^$", ngram_range=(1, 2))
    train_features = vectorizer.fit_transform(texts[split.train])
    classifier = LogisticRegression(C=10, max_iter=1_000)
    classifier.fit(train_features, dataset.truth[split.train])
    return np.asarray(classifier.predict(vectorizer.transform(texts)))


def shuffled_labels(dataset: Dataset, split: Split, seed: int) -> Booleans:
    """Shuffle the labels within each split, so that no test label reaches anything fitted."""
    labels = dataset.truth.copy()
    for number, rows in enumerate((split.train, split.validation, split.test)):
        labels[rows] = np.random.default_rng([seed, number]).permutation(labels[rows])
    return labels
