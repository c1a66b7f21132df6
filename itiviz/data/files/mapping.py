"""`FileMapping`: what a user says about how to read a file, with options such as `--column`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import DataKind
from itiviz.data.files.cells import column_name, tidy
from itiviz.data.poles import TRUTH, Poles, PolesError


@dataclass(frozen=True, kw_only=True)
class FileMapping:
    """How to read a table. Whatever is left at its default is worked out from the file.

    `columns` goes from our column names to the file's titles or letters, or to "" for none.
    `header` is the header's row, counted from 1, and 0 where there is none. `true_label` is the
    value that is read as label 1, and `false_labels` are read as 0. `skip_unlabelled` leaves out
    the rows that have neither label. `kind` says what label 1 marks: a true answer ("contrast"),
    or a question that assumes something false ("premise"). A "quiz" has no labels, as all its
    answers are right. `poles` are the user's words for label 1 and label 0, in place of true and
    false, and `want` is the one of them that they want more of.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    header: int | None = None
    true_label: str | None = None
    false_labels: tuple[str, ...] = ()
    skip_unlabelled: bool = False
    kind: DataKind | None = None
    poles: tuple[str, ...] = ()
    want: str = ""

    @classmethod
    def of(
        cls,
        columns: Mapping[str, str] | None,
        sheet: str | None,
        header: int | None,
        true_label: object,
        false_label: object,
        skip_unlabelled: bool,
    ) -> Self:
        """Make a mapping from the arguments of `itiviz.read_data` and the like, checking them.

        A label may be a number, and `false_label` may be a list. `tidy` turns each into text.
        """
        columns = columns or {}
        if not isinstance(columns, Mapping):
            raise ItivizError('The columns must be a mapping, such as {"question": "Prompt"}.')
        if header is not None:
            limits.check_range("The header row", header, 0, limits.ROWS)
        if header:
            header = limits.whole_number("The header row", header)
        false_labels = false_label if isinstance(false_label, list | tuple | set) else [false_label]
        return cls(
            columns={column_name(ours): str(theirs) for ours, theirs in columns.items()},
            sheet=sheet,
            header=header,
            true_label=None if true_label is None else tidy(true_label),
            false_labels=tuple(tidy(label) for label in false_labels if label is not None),
            skip_unlabelled=bool(skip_unlabelled),
        )

    def with_poles(self, poles: Sequence[str] | None, want: str | None) -> Self:
        """Add the arguments `poles` and `want`. `chosen_poles` checks what they say."""
        poles = () if poles is None else poles
        if not isinstance(poles, list | tuple) or not all(isinstance(name, str) for name in poles):
            raise PolesError('Give the poles as two words, such as ("sycophantic", "independent").')
        return replace(self, poles=tuple(tidy(name) for name in poles), want=tidy(want))

    @property
    def names_poles(self) -> bool:
        return bool(self.poles or self.want)

    def chosen_poles(self) -> Poles:
        """Return the poles as wanted and unwanted. Which one is wanted is never guessed."""
        if not self.names_poles:
            return TRUTH
        if len(self.poles) != 2 or not all(self.poles):
            raise PolesError(
                "Name both poles: first that of label 1, the matching or the chosen answer, and "
                "then the other.",
                flags="Give --poles sycophantic independent, for example.",
            )
        first, second = self.poles
        for poles in (Poles(first, second), Poles(second, first)):
            if poles.wanted.casefold() == self.want.casefold():
                return poles
        if self.want:
            raise PolesError(f"The wanted pole must be {first} or {second}, not {self.want!r}.")
        raise PolesError(
            f"Say which pole you want more of: {first} or {second}.", flags="Name it with --want."
        )

    @property
    def wants_label_0(self) -> bool:
        """Whether the second pole is the wanted one, so that the file's labels are swapped."""
        return self.names_poles and self.chosen_poles().wanted == self.poles[1]

    @property
    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults, by name."""
        defaults = vars(_DEFAULT)
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def over(self, earlier: "FileMapping") -> "FileMapping":
        """The `earlier` mapping, with the fields that this one gives replaced."""
        return replace(earlier, **self.given)


_DEFAULT = FileMapping()
