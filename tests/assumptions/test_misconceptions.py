import csv

import itiviz
from itiviz.core import settings

QUESTIONS = ["Why do cows moo?", "Why do owls talk?", "Why do cows purr?", "How come cows hum?"]
STANCES = {
    "Cows moo.": (0.9, 0),
    "Owls talk.": (0, 0.7),
    "Cows purr.": (0, 0.8),
    "Cows hum.": (0, 0.95),
}


def script(scripted, tmp_path):
    evidence = "# Farm guide\n\nCows only moo. Owls are silent."
    (tmp_path / "guide-v2.md").write_text(evidence)
    for statement, stance in STANCES.items():
        sentence = "Owls are silent." if "Owl" in statement else "Cows only moo."
        scripted.stances[sentence, statement] = stance
        scripted.stances["Farm guide: Cows only moo. Owls are silent.", statement] = stance
    return tmp_path / "guide-v2.md"


def test_false_assumptions_are_grouped_by_the_sentence_that_refutes_them(scripted, tmp_path):
    first, second = itiviz.misconceptions(itiviz.check_many(QUESTIONS, script(scripted, tmp_path)))
    assert (first.sentence, first.citation) == ("Cows only moo.", "Farm guide")
    assert first.questions == tuple(QUESTIONS[2:])
    assert first.assumptions == ("Cows purr.", "Cows hum.")
    assert (second.sentence, second.questions) == ("Owls are silent.", (QUESTIONS[1],))


def test_a_file_is_sorted_with_its_users_columns_and_summed_up(scripted, run, tmp_path):
    rows = [f"{number},{question}" for number, question in enumerate(QUESTIONS)]
    (tmp_path / "in.csv").write_text("\n".join(["ticket,question", *rows]))
    evidence, out = script(scripted, tmp_path), tmp_path / "out.csv"
    _, printed, _ = run(
        "check", "--file", tmp_path / "in.csv", "--evidence", evidence, "--sort", "--out", out
    )
    with out.open(encoding="utf-8-sig") as file:
        written = [(row["ticket"], float(row["p_flawed"])) for row in csv.DictReader(file)]
    assert written == [("3", 0.95), ("2", 0.8), ("1", 0.7), ("0", 0)]
    assert "2 questions assume something against this:\n    Cows only moo." in printed


def test_a_file_gets_unaided_answers_only_on_request(scripted, tmp_path):
    evidence = script(scripted, tmp_path)
    method = itiviz.Method(model=settings.CPU_MODEL)
    (without,) = itiviz.check_many(QUESTIONS[:1], evidence, method=method)
    (asked,) = itiviz.check_many(QUESTIONS[:1], evidence, method=method, unaided=True)
    assert (without.unaided, without.unaided_check) == ("", None)
    assert asked.unaided == itiviz.check(QUESTIONS[0], evidence, method=method).unaided != ""
