"""What is timed. Each table is in running order, so a later call finds what earlier ones saved.

A row says what grows tenfold, and gives the call. `x` is the `Inputs`.
"""

import itiviz
from itiviz.core.settings import SMALL_MODEL

GGUF = "../model.gguf"  # `__main__.py` writes it.

STUDY = "15 questions in the study"
NOTHING = ""


def generate_steered(x):
    from transformers import pipeline

    generate = pipeline("text-generation", model=SMALL_MODEL)
    with itiviz.steered(generate.model, x.path("steering.safetensors")):
        generate(x.question, max_new_tokens=x.tokens, do_sample=False)


def relation(x):
    return itiviz.compare_studies(x.study, x.other_study)


def shifts(x):
    vectors, sigma = itiviz.directions(x.study, "probe")
    return vectors * sigma[..., None]


def benchmark(x):
    return itiviz.benchmark(
        "starter-premises", evidence=x.document_file, limit=x.benchmarked, seed=x.seed
    )


def check_many(x):
    return itiviz.check_many(x.few_questions, "library")


def declining(x):
    protocol = itiviz.Protocol(on="quiz-held-out", questions=12 + x.seed, control=False)
    return itiviz.evaluate(itiviz.load_steering(), protocol)


def written_advice(x):
    return itiviz.advise(itiviz.load_steering(), itiviz.Protocol(on="starter", questions=4))


def ask(x):
    return itiviz.ask(x.question, max_tokens=x.tokens)


FUNCTIONS = {
    "read_data": ("15 questions", lambda x: itiviz.read_data(x.data, limit=x.limit, seed=x.seed)),
    "build": (STUDY, lambda x: x.study),
    "studies": (STUDY, lambda x: itiviz.studies()),
    "open_study": (STUDY, lambda x: itiviz.open_study(itiviz.studies()[x.seed].id)),
    "steer": (STUDY, lambda x: x.steering),
    "ask": ("5 tokens", ask),
    "score": ("4 answers", lambda x: itiviz.score(*map(list, zip(*x.pairs, strict=True)))),
    "activations": (STUDY, lambda x: itiviz.activations(x.study)),
    "directions": (STUDY, lambda x: itiviz.directions(x.study)),
    "projection": (STUDY, lambda x: itiviz.projection(x.study)),
    "read_texts": ("4 texts", lambda x: itiviz.read_texts(x.study, x.pairs)),
    "effects": (STUDY, lambda x: itiviz.effects(x.study)),
    "check_effects": (STUDY, lambda x: itiviz.check_effects(x.study, heads=1)),
    "compare_studies": (STUDY, relation),
    "evaluate": (STUDY, lambda x: itiviz.evaluate(x.steering)),
    "sweep": (STUDY, lambda x: itiviz.sweep(x.study, x.grid)),
    "find_best": (STUDY, lambda x: itiviz.find_best(x.study, x.grid)),
    "advise": (STUDY, lambda x: itiviz.advise(x.steering)),
    "compare": (STUDY, lambda x: itiviz.compare(x.steering, "data")),
    "custom_steering": (NOTHING, lambda x: itiviz.custom_steering(shifts(x), x.model)),
    "compare_steerings": (STUDY, lambda x: itiviz.compare_steerings(x.steering, {"A": shifts(x)})),
    "save_steering": (
        STUDY,
        lambda x: itiviz.save_steering(x.steering, x.path("steering.safetensors")),
    ),
    "load_steering": (NOTHING, lambda x: itiviz.load_steering(x.path("steering.safetensors"))),
    "steered": ("5 tokens", generate_steered),
    "save_for_hub": (STUDY, lambda x: itiviz.save_for_hub(x.steering, x.path("hub"))),
    "bake": (STUDY, lambda x: itiviz.bake(x.steering, x.path("baked"))),
    "save_gguf": (STUDY, lambda x: itiviz.save_gguf(x.steering, x.path("steered.gguf"), GGUF)),
    "save_report": (STUDY, lambda x: itiviz.save_report(x.study, x.path("report.html"))),
    "check": ("10 sentences of text", lambda x: itiviz.check(x.question, text=x.document)),
    "check_many": ("1 question", check_many),
    "misconceptions": ("1 question", lambda x: itiviz.misconceptions(check_many(x))),
    "benchmark": ("2 questions", benchmark),
    "heatmap": (STUDY, lambda x: itiviz.heatmap(x.study)),
    "projection_figure": (STUDY, lambda x: itiviz.projection_figure(x.study)),
    "effects_figure": (STUDY, lambda x: itiviz.effects_figure(x.study)),
    "text_figure": (NOTHING, lambda x: itiviz.text_figure(x.study, *x.pairs[0])),
    "studies_figures": (STUDY, lambda x: itiviz.studies_figures(relation(x))),
    "transfer_figure": (STUDY, lambda x: itiviz.transfer_figure(relation(x))),
    "scan_figure": ("5 tokens", lambda x: itiviz.scan_figure(x.question, max_tokens=x.tokens)),
    "rivals_figure": (STUDY, lambda x: itiviz.rivals_figure(itiviz.evaluate(x.steering))),
    "sweep_figure": (STUDY, lambda x: itiviz.sweep_figure(itiviz.sweep(x.study, x.grid))),
    "gain_figure": (STUDY, lambda x: itiviz.gain_figure(itiviz.sweep(x.study, x.grid))),
    "strength_figure": (STUDY, lambda x: itiviz.strength_figure(itiviz.find_best(x.study, x.grid))),
    "amounts_figure": (STUDY, lambda x: itiviz.amounts_figure(itiviz.compare(x.steering, "data"))),
    "declining_figure": (NOTHING, lambda x: itiviz.declining_figure(declining(x))),
    "outcomes_figure": (NOTHING, lambda x: itiviz.outcomes_figure(written_advice(x))),
    "benchmark_figure": ("2 questions", lambda x: itiviz.benchmark_figure(benchmark(x))),
    "remove_study": (STUDY, lambda x: itiviz.remove_study(x.study.id)),
}

_STUDY = "--model {x.model} --data {x.data} --limit {x.limit}"
# Each word is formatted on its own, so a value may hold spaces.
COMMANDS = {
    "data": (NOTHING, "data {x.data}"),
    "build": (STUDY, f"build {_STUDY}"),
    "effects": (STUDY, f"effects {_STUDY}"),
    "prepare": (STUDY, "prepare {x.study.id} --no-checker"),
    "compare": (STUDY, "compare {x.study.id} {x.other_study.id}"),
    "ask": ("5 tokens", "ask {x.question} --max-tokens {x.tokens}"),
    "score": ("4 answers", "score {x.answers_file} --out scored.csv --force"),
    "evaluate": (STUDY, f"evaluate {_STUDY}"),
    "sweep": (STUDY, f"sweep {_STUDY} --alphas 1,2 --heads 16,48"),
    "export": (STUDY, f"export steering.safetensors {_STUDY} --force"),
    "learn": (STUDY, f"learn {_STUDY}"),
    "mistakes": (
        "4 questions",
        "mistakes {x.answers_file} --model {x.model} --out mistakes.csv --force",
    ),
    "judge": ("30 answers", "judge {x.folder} --limit {x.labelled_answers}"),
    "check": ("1 question", "check --file {x.questions_file} --evidence {x.document_file}"),
    "benchmark": (
        "2 questions",
        "benchmark --data starter-premises --evidence {x.document_file} --limit {x.benchmarked}",
    ),
    "cache list": (STUDY, "cache list"),
    "cache copy": (STUDY, "cache copy {x.study.id} copy"),
    "cache remove": (STUDY, "cache remove --calls"),
}
NOT_TIMED = {"app": "It serves until it is stopped. `make bench ARGS=pages` times its start."}
