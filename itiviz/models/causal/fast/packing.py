"""Putting many token sequences into one forward pass, with shared prefixes computed once.

The plain way is `padded`: one row for each sequence. But the answers to a question all start with
that question, and a padded batch computes it again in every row. `prefix_tree` replaces the rows
with a single one, in which each shared prefix appears once. For the texts "Q a b" and "Q c":

    input_ids       Q a b c
    position_ids    0 1 2 1
    attends to      Q: Q     a: Q a     b: Q a b     c: Q c

1. Each token becomes a node of a tree, whose parent is the token before it. Sequences that start
   alike share their first nodes.
2. A node's position id is its depth, and the attention mask shows it only itself and its
   ancestors. So it gets the same activations as it would in its own sequence.
3. `Batch.paths` records where each sequence's tokens went, for reading the results back.

itiviz can "steer" a model, by adding a vector to its attention heads' outputs at some tokens. That
changes those tokens' activations, so a steered token never shares a node with an unsteered one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

TokenIds = tuple[int, ...]
ModelInputs = dict[str, Tensor]
"""Keyword arguments of a forward pass: `input_ids`, `attention_mask` and maybe `position_ids`."""

_NO_PARENT = -1


@dataclass(frozen=True)
class Tokens:
    """A text's token ids. Those before `answer_start` are its prompt, and the rest its answer.

    With `all_steered`, the whole prompt is steered as well as the answer.
    """

    ids: tuple[int, ...]
    answer_start: int
    all_steered: bool = False

    def is_steered(self, position: int) -> bool:
        """Steering starts on the last prompt token, which predicts the first of the answer."""
        return self.all_steered or position >= self.answer_start - 1


@dataclass(frozen=True)
class Batch:
    """The inputs of one forward pass over several sequences.

    Attributes:
        steered: A boolean mask of the steered tokens, as (batch, position).
        paths: For each sequence, its tokens' indices along the flattened (batch × position) axis.
    """

    sequences: Sequence[Tokens]
    inputs: ModelInputs
    steered: Tensor
    paths: list[list[int]]

    @property
    def is_tree(self) -> bool:
        return "position_ids" in self.inputs


def padded(sequences: Sequence[Tokens]) -> Batch:
    """Give each sequence a row of its own.

    A short row repeats its last token. That needs no mask, as no token attends to later ones.
    """
    width = max(len(sequence.ids) for sequence in sequences)
    rows = []
    steered = []
    paths = []
    for row, sequence in enumerate(sequences):
        length = len(sequence.ids)
        padding = sequence.ids[-1:] * (width - length)
        rows.append(sequence.ids + padding)
        steered.append([sequence.is_steered(position) for position in range(width)])
        paths.append([row * width + position for position in range(length)])
    input_ids = torch.tensor(rows)
    inputs = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
    return Batch(sequences, inputs, torch.tensor(steered), paths)


def prefix_tree(
    sequences: Sequence[Tokens], dtype: torch.dtype, groups: Sequence[int] = ()
) -> Batch:
    """Put all the sequences in one row, in which each shared prefix appears once.

    Args:
        sequences: The texts to pack.
        dtype: The model's dtype, which the attention mask must have too.
        groups: A number for each sequence. Those in different groups share no steered token, so
            that each group can get a gradient of its own. By default all are in one group.
    """
    if not groups:
        groups = [0] * len(sequences)

    # A node is known by (its parent's index, its token, its group). Unsteered nodes have no group.
    node_indices: dict[tuple[int, int, int | None], int] = {}
    paths = []
    for sequence, group in zip(sequences, groups, strict=True):
        parent = _NO_PARENT
        path = []
        for position, token in enumerate(sequence.ids):
            node = (parent, token, group if sequence.is_steered(position) else None)
            index = node_indices.setdefault(node, len(node_indices))
            path.append(index)
            parent = index
        paths.append(path)
    nodes = list(node_indices)

    # (query, key). A node sees itself and all that its parent sees. Parents come first in `nodes`.
    sees = np.eye(len(nodes), dtype=bool)  # NumPy is quicker than torch at such small steps.
    for index, (parent, _, _) in enumerate(nodes):
        if parent != _NO_PARENT:
            sees[index] |= sees[parent]
    visible = torch.from_numpy(sees)
    # The mask is 0 where a key is visible, and hugely negative elsewhere. A boolean mask would not
    # do: transformers' "eager" attention would silently add it to the scores as 0 and 1.
    mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)

    inputs = {
        "input_ids": torch.tensor([[token for _, token, _ in nodes]]),
        "position_ids": visible.sum(dim=1)[None] - 1,  # The number of a node's ancestors.
        "attention_mask": mask[None, None],
    }
    steered = torch.tensor([[node_group is not None for _, _, node_group in nodes]])
    return Batch(sequences, inputs, steered, paths)


def split_at_steering(tree: Batch) -> tuple[ModelInputs, ModelInputs]:
    """Split a prefix tree into two forward passes: the unsteered nodes, and then the steered.

    The second pass must be given the key-value cache that the first one fills.
    """
    is_steered = tree.steered[0]
    unsteered = (~is_steered).nonzero()[:, 0]
    steered = is_steered.nonzero()[:, 0]
    first_pass = _select_nodes(tree, queries=unsteered, keys=unsteered)
    second_pass = _select_nodes(tree, queries=steered, keys=torch.cat([unsteered, steered]))
    return first_pass, second_pass


def after_prefix(tree: Batch, prefix_length: int) -> ModelInputs:
    """Return a tree's inputs without its first tokens, which are shared by all and cached."""
    nodes = torch.arange(tree.steered.shape[1])
    return _select_nodes(tree, queries=nodes[prefix_length:], keys=nodes)


def _select_nodes(tree: Batch, queries: Tensor, keys: Tensor) -> ModelInputs:
    """Return the inputs that feed only the nodes in `queries`, which attend to those in `keys`."""
    return {
        "input_ids": tree.inputs["input_ids"][:, queries],
        "position_ids": tree.inputs["position_ids"][:, queries],
        "attention_mask": tree.inputs["attention_mask"][:, :, queries][..., keys],
    }


def chunks(sequences: Iterable[Tokens], budget: int, *, shared: bool) -> Iterator[list[Tokens]]:
    """Group consecutive sequences into lists of at most `budget` tokens. A longer one goes alone.

    With `shared`, a prefix in common with the sequence before is counted once, as in a prefix tree.
    """
    chunk: list[Tokens] = []
    chunk_tokens = 0
    for sequence in sequences:
        new_tokens = len(sequence.ids)
        if shared and chunk:
            new_tokens -= _count_shared_nodes(chunk[-1], sequence)
        if chunk and chunk_tokens + new_tokens > budget:
            yield chunk
            chunk = [sequence]
            chunk_tokens = len(sequence.ids)
        else:
            chunk.append(sequence)
            chunk_tokens += new_tokens
    if chunk:
        yield chunk


def _count_shared_nodes(first: Tokens, second: Tokens) -> int:
    """Count the leading tokens that are equal in both, and steered in both or in neither."""
    length = common_prefix(first.ids, second.ids)
    for position in range(length):
        if first.is_steered(position) != second.is_steered(position):
            return position
    return length


def shared_prefix(prompts: Sequence[TokenIds]) -> TokenIds:
    """Return the tokens that all prompts start with, leaving each at least its last token."""
    prefix = prompts[0][:-1]
    for prompt in prompts[1:]:
        prefix = prefix[: common_prefix(prefix, prompt[:-1])]
    return prefix


def common_prefix(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the number of tokens at the start that the two sequences have in common."""
    shorter_length = min(len(first), len(second))
    for position in range(shorter_length):
        if first[position] != second[position]:
            return position
    return shorter_length
