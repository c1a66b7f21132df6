"""CSV files of a study's tables: its heads' accuracies, and every result that is saved with it.

A *study* has a probe for each attention head of one model: a linear classifier that tells true from
false answers by that head's output. A *result* is an evaluation of that model when its heads are
pushed toward true answers. A *sheet* is one CSV file.
"""

import io
import zipfile
from collections import Counter
from collections.abc import Mapping

from itiviz.data.files.writing import to_csv
from itiviz.probing.analysis import summaries
from itiviz.probing.study.study import Study
from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results import conclusions, display
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.saved import saved_results


def result_sheets(result: Result, prefix: str = "") -> dict[str, bytes]:
    """Return the contents of a CSV file for each of a result's tables, by file name."""
    return {f"{prefix}{name}.csv": to_csv(rows) for name, rows in result.tables().items()}


def study_sheets(study: Study) -> dict[str, bytes]:
    """Return the contents of every CSV file of a study, by file name.

    The results of each kind are numbered from the oldest, and `results.csv` lists them all.
    """
    sheets = {"heads.csv": to_csv(summaries.ranked_heads(study))}
    # The held-out rows that the most accurate probe gets wrong.
    mistakes = summaries.worst_examples(study, study.best_head)
    if mistakes:
        sheets["best-head-mistakes.csv"] = to_csv(mistakes)

    index = []
    counts: Counter[str] = Counter()
    for result in reversed(saved_results(study)):
        counts[result.kind] += 1
        prefix = f"{result.kind}-{counts[result.kind]}-"
        sheets.update(result_sheets(result, prefix))
        index.append(
            {
                "files": f"{prefix}*.csv",
                "title": display.title(result),
                "protocol": conclusions.of_protocol(result.protocol),  # How it was measured.
                "reading": result.reading,  # Its conclusion, in words.
                # How well the model that graded its written answers agrees with people.
                "judge": describe_agreement(result.judge) if result.judge else "",
                "created": result.created,
            }
        )
    if index:
        sheets["results.csv"] = to_csv(index)
    return sheets


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
