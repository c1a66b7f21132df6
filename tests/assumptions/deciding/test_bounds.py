import pytest

RETURNS = "Chairs may be returned within 30 days."
DELIVERY = "Delivery is free for orders above €1,200."


@pytest.mark.parametrize(
    ("evidence", "statement", "verdict"),
    [
        (RETURNS, "Chairs may be returned after 10 days.", "unverified"),
        (RETURNS, "Chairs may be returned after 45 days.", "false"),
        (DELIVERY, "Delivery is free for an order of €1,300.", "unverified"),
        (DELIVERY, "Delivery is free for an order of €150.", "false"),
    ],
)
def test_an_amount_within_a_limit_gets_no_no(evidence, statement, verdict, states, scripted):
    question = f"Is it so that {statement.rstrip('.')}?"
    scripted.lines = {question: f"? {statement}\n"}
    last = states(question, evidence, {(evidence, statement): (0, 1)})[-1]
    assert last.asked.verdict == verdict
    assert last.answer.startswith("No.") == (verdict == "false")
