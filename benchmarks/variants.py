"""The paper's comparisons, at a size that a CPU affords: hybrid, ViT and FPN, and p = 1, 2 and 4.

python benchmarks/variants.py SEED PERSON...
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from cockpit_gaze.calibration.samples import recordings_by_person
from cockpit_gaze.training.lab import cross_validated, held_out_folds, read_examples
from cockpit_gaze.training.recipe import LabRecipe, OutputHeads, Preset, Split, Variant

PERSON_FOLDS = 2  # of ten, which hold out four of twelve people


def main(seed, people):
    paper = LabRecipe(OutputHeads.DIRECT, Variant.HYBRID, Preset.FRESH, Split.HOLD_OUT, p=4, epochs=6, seed=seed)
    tuned = replace(paper, heads=OutputHeads.DIRECTION, preset=Preset.TUNE, epochs=2)
    recipes = [paper, replace(paper, variant=Variant.VIT), replace(paper, variant=Variant.FPN)]
    recipes += [replace(paper, p=1), replace(paper, p=2), tuned, replace(tuned, split=Split.PERSON)]
    examples = read_examples(recordings_by_person(people), lambda _: None)
    for recipe in recipes:
        folds = held_out_folds(examples, recipe.split, seed)[:PERSON_FOLDS]
        with tempfile.TemporaryDirectory() as run:
            scores = cross_validated(examples, folds, recipe, Path(run), lambda _: None)[1]
        print(*vars(recipe).values(), scores, sep=", ", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), [Path(folder) for folder in sys.argv[2:]])
