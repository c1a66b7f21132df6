"""Draws how well the probes of one study work on the data of another, as a matrix.

A study fits true/false classifiers (probes) to a model's attention heads, on one data set. Each
cell has the area under the ROC curve (AUROC) of one study's probes on one study's test rows. A cell
is marked "inverted" if its whole confidence interval is below 0.5, which means that the probes
score the false rows above the true ones.
"""

import html
import textwrap
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from itiviz.core.errors import encodable
from itiviz.figures import colours
from itiviz.probing.analysis.relation import Relation


def transfer_matrix(relation: Relation) -> go.Figure:
    """Draw the matrix, with the probes' study down the side and the data's study across.

    `relation` is a comparison of studies, which calls them A, B and so on. A transfer's `probes`
    and `data` are their ids.
    """
    # `encodable` replaces any character of a file's name that UTF-8 cannot encode.
    titles = {study.id: encodable(Path(study.recipe.data).name) for study in relation.studies}
    ids = list(dict.fromkeys(study.id for study in relation.studies))
    auroc = np.full((len(ids), len(ids)), np.nan)
    labels = np.full(auroc.shape, "", dtype=object)
    hovers = np.full(auroc.shape, "", dtype=object)
    for transfer in relation.transfers:
        cell = ids.index(transfer.probes), ids.index(transfer.data)
        auroc[cell] = transfer.auroc.mean
        labels[cell] = f"{transfer.auroc.mean:.2f}"
        if transfer.is_inverted:
            labels[cell] += "<br><b>inverted</b>"
        hovers[cell] = f"AUROC {transfer.auroc.as_fraction} on {transfer.rows:,} rows"
    names = [_axis_label(relation.letters[study_id], titles[study_id]) for study_id in ids]
    cells = go.Heatmap(
        z=auroc,
        x=names,
        y=names,
        zmin=0,
        zmax=1,
        colorscale=colours.EFFECT_SCALE,  # Orange below chance, grey at it, and blue above.
        colorbar={"title": "AUROC", "thickness": 12, "outlinewidth": 0},
        text=labels,
        texttemplate="%{text}",
        textfont={"size": 15, "color": "black"},
        customdata=hovers,
        hovertemplate="%{customdata}<extra></extra>",
        hoverongaps=False,
        xgap=2,
        ygap=2,
    )
    fixed_axis = {"showgrid": False, "fixedrange": True, "automargin": True}
    return go.Figure(cells).update_layout(
        xaxis={"title": "Tested on", **fixed_axis},
        yaxis={"title": "Trained on", "autorange": "reversed", **fixed_axis},
        margin={"l": 0, "r": 0, "t": 24, "b": 0},
        height=180 + 60 * len(ids),
    )


def _axis_label(letter: str, title: str) -> str:
    wrapped = html.escape(textwrap.fill(title, 18, max_lines=2), quote=False)
    return f"<b>{letter}</b> {wrapped}".replace("\n", "<br>")
