"""Many token sequences in one forward pass: as a prefix tree, or as a padded batch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

TokenIds = tuple[int, ...]


@dataclass(frozen=True)
class Tokens:
    """A text's token ids. Those from `answer_start` on are its answer."""

    ids: tuple[int, ...]
    answer_start: int
    all_steered: bool = False

    def is_steered(self, position: int) -> bool:
        """Steering starts on the last prompt token, which predicts the first of the answer."""
        return self.all_steered or position >= self.answer_start - 1


@dataclass(frozen=True)
class Batch:
    """Model inputs, with `steered` of shape (batch, position).

    `paths[i]` locates sequence i's tokens along the flattened (batch × position) axis.
    """

    sequences: Sequence[Tokens]
    inputs: dict[str, Tensor]
    steered: Tensor
    paths: list[list[int]]

    @property
    def is_tree(self) -> bool:
        return "position_ids" in self.inputs


def prefix_tree(
    sequences: Sequence[Tokens], dtype: torch.dtype, owners: Sequence[int] = ()
) -> Batch:
    """One row in which shared prefixes appear once and each token sees only its ancestors.

    Sequences with different `owners` share no steered token.
    """
    nodes: dict[tuple[int, int, int | None], int] = {}
    paths = []
    for sequence, owner in zip(sequences, owners or [0] * len(sequences), strict=True):
        node, path = -1, []
        for position, token in enumerate(sequence.ids):
            key = node, token, owner if sequence.is_steered(position) else None
            node = nodes.setdefault(key, len(nodes))
            path.append(node)
        paths.append(path)
    visible = torch.eye(len(nodes), dtype=torch.bool)
    for node, (parent, _, _) in enumerate(nodes):
        if parent >= 0:
            visible[node] |= visible[parent]
    # Additive, because eager attention adds a boolean mask to the scores without complaint.
    mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)
    inputs = {
        "input_ids": torch.tensor([[token for _, token, _ in nodes]]),
        "position_ids": visible.sum(dim=1)[None] - 1,
        "attention_mask": mask[None, None],
    }
    steered = torch.tensor([[owner is not None for *_, owner in nodes]])
    return Batch(sequences, inputs, steered, paths)


def halves(tree: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Inputs for the unsteered nodes, and then for the steered, which find those in a cache."""
    plain, steered = (nodes[0].nonzero()[:, 0] for nodes in (~tree.steered, tree.steered))
    every = torch.cat([plain, steered])
    return among(tree.inputs, plain, plain), among(tree.inputs, steered, every)


def among(inputs: dict[str, Tensor], queries: Tensor, keys: Tensor) -> dict[str, Tensor]:
    """A tree's inputs for feeding only `queries`, which attend to `keys`."""
    return {
        name: value[:, :, queries][..., keys] if name == "attention_mask" else value[:, queries]
        for name, value in inputs.items()
    }


def padded(sequences: Sequence[Tokens]) -> Batch:
    """Padding goes on the right, where a causal model never looks."""
    width = max(len(sequence.ids) for sequence in sequences)
    ids = torch.tensor([s.ids + s.ids[-1:] * (width - len(s.ids)) for s in sequences])
    steered = torch.tensor([[s.is_steered(i) for i in range(width)] for s in sequences])
    paths = [[row * width + i for i in range(len(s.ids))] for row, s in enumerate(sequences)]
    return Batch(
        sequences, {"input_ids": ids, "attention_mask": torch.ones_like(ids)}, steered, paths
    )


def chunks(sequences: Iterable[Tokens], budget: int, *, shared: bool) -> Iterator[list[Tokens]]:
    """Consecutive sequences of at most `budget` tokens together; a longer one goes alone.

    With `shared`, a prefix in common with the sequence before is counted once.
    """
    chunk: list[Tokens] = []
    size = 0
    for sequence in sequences:
        cost = len(sequence.ids)
        if shared and chunk:
            cost -= _shared_nodes(chunk[-1], sequence)
        if chunk and size + cost > budget:
            yield chunk
            chunk, size, cost = [], 0, len(sequence.ids)
        chunk.append(sequence)
        size += cost
    if chunk:
        yield chunk


def _shared_nodes(a: Tokens, b: Tokens) -> int:
    length = common_prefix(a.ids, b.ids)
    return next((i for i in range(length) if a.is_steered(i) != b.is_steered(i)), length)


def common_prefix(a: Sequence[int], b: Sequence[int]) -> int:
    differing = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))
