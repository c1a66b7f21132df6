"""Each study's probes on each study's test rows, as a matrix."""

import html
import textwrap
from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from itiviz.figures import colours
from itiviz.probing.analysis.relation import Relation


def transfer_matrix(relation: Relation, titles: Mapping[str, str]) -> go.Figure:
    """AUROC, with the probes' study down the side. `titles` are by study id."""
    ids = list(dict.fromkeys(study.id for study in relation.studies))
    auroc = np.full((len(ids), len(ids)), np.nan)
    labels, hovers = np.full((2, *auroc.shape), "", dtype=object)
    for each in relation.transfers:
        cell = ids.index(each.probes), ids.index(each.data)
        auroc[cell] = each.auroc.mean
        labels[cell] = f"{each.auroc.mean:.2f}" + "<br><b>inverted</b>" * each.is_inverted
        hovers[cell] = f"AUROC {each.auroc.as_fraction} on {each.rows:,} rows"
    short = (html.escape(textwrap.fill(titles[id], 18, max_lines=2), quote=False) for id in ids)
    names = [
        f"<b>{relation.letters[id]}</b> {name}".replace("\n", "<br>")
        for id, name in zip(ids, short, strict=True)
    ]
    heat = go.Heatmap(
        z=auroc,
        x=names,
        y=names,
        zmin=0,
        zmax=1,
        colorscale=colours.EFFECT_SCALE,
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
    still = {"showgrid": False, "fixedrange": True, "automargin": True}
    return go.Figure(heat).update_layout(
        xaxis={"title": "Tested on", **still},
        yaxis={"title": "Trained on", "autorange": "reversed", **still},
        margin={"l": 0, "r": 0, "t": 24, "b": 0},
        height=180 + 60 * len(ids),
    )
