"""Fit one model's built-in confidence and premise gate, and add them to its built-in offsets.

python -m tools.fit_confidence PARAREL.jsonl [MODEL [SHARE]]

PARAREL.jsonl has questions about ParaRel's facts, with the keys `question` and `answer`. SHARE is
how much of the training data to use, by default all. Run it again to resume.
"""

import sys
from dataclasses import replace

from itiviz.confidence.features import layers_to_read
from itiviz.confidence.probe import fit_probe
from itiviz.core.settings import CPU_MODEL, GPU_MODEL
from itiviz.models.pool import pool
from itiviz.steering.export.file_format import encode
from itiviz.steering.learning import shipped
from tools.confidence import examples, premises


def main(pararel, name=CPU_MODEL, share="1"):
    path = {CPU_MODEL: shipped.PATH, GPU_MODEL: shipped.LARGE_PATH}[name]
    offsets = shipped.shipped(name)
    steering = shipped.built_in(name)
    model = pool.causal(steering.model)
    layers = layers_to_read(model.layout.shape)

    answers = examples.labelled_answers(steering, pararel, float(share))
    rows = examples.measured(steering.model, answers, layers)
    print(f"Fitting on {len(rows):,} answers, {sum(row.is_right for row in rows):,} of them right.")
    confidence = fit_probe(rows, layers)
    # The gate reads only prompts, which is quick, so it takes more of its data.
    gate = premises.fit_gate(model, layers, min(1, 2 * float(share)))
    path.write_bytes(encode(replace(offsets, confidence=confidence, gate=gate)))


if __name__ == "__main__":
    main(*sys.argv[1:])
