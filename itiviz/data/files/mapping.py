"""`FileMapping`: what a user says about how to read a file, with options such as `--column`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import DataKind
from itiviz.data.files.cells import column_name, tidy


@dataclass(frozen=True, kw_only=True)
class FileMapping:
    """How to read a table. Whatever is left at its default is worked out from the file.

    `columns` goes from our column names to the file's titles or letters, or to "" for none.
    `header` is the header's row, counted from 1, and 0 where there is none. `true_label` is the
    value that is read as label 1, and `false_labels` are read as 0. `skip_unlabelled` leaves out
    the rows that have neither label. `kind` says what label 1 marks: a true answer ("contrast"),
    or a question that assumes something false ("premise"). A "quiz" has no labels, as all its
    answers are right.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    header: int | None = None
    true_label: str | None = None
    false_labels: tuple[str, ...] = ()
    skip_unlabelled: bool = False
    kind: DataKind | None = None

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

    @property
    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults, by name."""
        defaults = vars(_DEFAULT)
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def over(self, earlier: "FileMapping") -> "FileMapping":
        """The `earlier` mapping, with the fields that this one gives replaced."""
        return replace(earlier, **self.given)


_DEFAULT = FileMapping()
