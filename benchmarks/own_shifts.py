"""Two methods from outside itiviz, set beside mass-mean steering at equal KL.

python benchmarks/own_shifts.py [MODEL [DATA]]

Both are fitted on the study's training questions, and reach itiviz as plain arrays.
"""

import sys

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.cli.results import lines


def discriminants(x, is_true, heads):
    """Fisher's linear discriminant of each steered head, one standard deviation long."""
    shifts = np.zeros(x.shape[1:])
    for layer, head in heads:
        outputs = x[:, layer, head]
        fit = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(outputs, is_true)
        direction = fit.coef_[0] / np.linalg.norm(fit.coef_[0])
        shifts[layer, head] = direction * np.std(outputs @ direction)
    return shifts


def mean_difference(x, is_true, layer, model):
    """The true rows' mean attention output less the false rows', in one layer of a Llama."""
    w_o = model.model.layers[layer].self_attn.o_proj.weight.detach().float().numpy()
    difference = x[is_true, layer].mean(axis=0) - x[~is_true, layer].mean(axis=0)
    vectors = np.zeros((x.shape[1], len(w_o)))
    vectors[layer] = w_o @ difference.ravel()
    return {"attention_output": vectors}


def main(*study_options):
    study = itiviz.build(*study_options)
    steering = itiviz.steer(study)
    x, rows = itiviz.activations(study)
    is_training = (rows["split"] == "train").to_numpy()
    x, is_true = x[is_training], rows["label"].to_numpy(dtype=bool)[is_training]
    model = AutoModelForCausalLM.from_pretrained(study.model.name)
    layer = study.best_head.layer
    rivals = {
        "Fisher's discriminant": discriminants(x, is_true, steering.heads),
        f"Mean difference in layer {layer}": mean_difference(x, is_true, layer, model),
    }
    print(*lines(itiviz.compare_steerings(steering, rivals)), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
