from itiviz.assumptions.benchmark import tables


def test_a_notice_that_every_run_has_is_said_once():
    scored = {"A": {"notices": ["Twins."]}, "B": {"notices": ["Failures.", "Twins."]}}
    assert tables.notices(scored) == ["Twins.", "B. Failures."]
    assert tables.notices({"A": scored["A"]}) == ["A. Twins."]
