import csv
import io
import re

import itiviz
from itiviz.core.stats import Estimate
from itiviz.figures.sweep import Marks, gain_against_kl, sweep_heatmap
from itiviz.steering.results.kinds import Cell
from itiviz.steering.results.sheets import study_sheets
from tests import tiny

MARKUP = "=</script><img src=x>"
GRID = itiviz.Grid(alphas=[1, 2], ks=[4, 8])


def cell(alpha, k, kl, mean):
    return Cell(
        alpha=alpha, k=k, kl=kl, change={"mc2": Estimate(mean, mean - 0.02, mean + 0.02, 99)}
    )


def test_cells_say_what_is_unclear_over_budget_or_unmeasured():
    cells = [cell(1, 4, 0.1, 0.01), cell(2, 4, 0.9, -0.1), Cell(alpha=2, k=8, kl=2)]
    heat, targets = sweep_heatmap(GRID, cells, "mc2", Marks(max_kl=0.5, best=(1, 4))).data
    assert [list(row) for row in heat.z] == [[0, -0.1], [0, 0]]
    labels = dict(zip(map(tuple, targets.customdata), targets.text, strict=True))
    over = "<sub>too much<br>damage</sub>"
    assert labels == {
        (1, 4): "(+1.0)<br><b>best</b>",
        (2, 4): f"−10.0<br>{over}",
        (1, 8): "·",
        (2, 8): over,
    }
    (line,) = gain_against_kl(cells, "mc2", 0.5).data
    assert (line.x, line.y, line.marker.symbol) == ((0.1, 0.9), (1, -10), ("circle-open", "circle"))


def test_the_report_and_the_tables_hold_every_result_and_keep_text_as_text(tiny_folder, tmp_path):
    rows = [(MARKUP + q, MARKUP + a, label, MARKUP) for q, a, label, _ in tiny.contrast_rows(20)]
    study = itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "set.csv", rows))
    steering, quick = itiviz.steer(study, alpha=2), itiviz.Protocol(control=False)
    results = [
        itiviz.evaluate(steering, quick),
        itiviz.compare(steering, "data"),
        itiviz.find_best(study, itiviz.Grid(alphas=[-1, 1], ks=[2]), quick, max_kl=99),
        itiviz.bake(steering, tmp_path / "baked"),
    ]
    page = itiviz.save_report(study, tmp_path / "report.html").read_text(encoding="utf-8")
    body = page.partition("<body>")[2]
    assert all(result["reading"][:40].replace("'", "&#x27;") in body for result in results)
    assert "&lt;img src=x&gt;" in body
    assert not re.search(r"<(img|link|script)[^>]* (src|href)=", body)
    sheets = study_sheets(study)
    tables = {
        n: list(csv.DictReader(io.StringIO(c.decode("utf-8-sig")))) for n, c in sheets.items()
    }
    assert {"heads.csv", "sweep-1-sweep.csv", "comparison-1-data.csv", "baked-1-metrics.csv"} < set(
        tables
    )
    assert tables["evaluation-1-categories.csv"][0]["category"] == f"'{MARKUP}"
    mc2 = next(row for row in tables["evaluation-1-metrics.csv"] if row["metric"] == "mc2")
    assert float(mc2["steered"]) == results[0]["steered"]["mc2"]
