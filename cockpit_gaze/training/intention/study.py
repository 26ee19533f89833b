"""Cross-validation, and the search for hyperparameters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import optuna

from cockpit_gaze.clients.wheelchair.intention.design import Design, Validation
from cockpit_gaze.clients.wheelchair.intention.folds import folds
from cockpit_gaze.clients.wheelchair.intention.labels import Intention
from cockpit_gaze.clients.wheelchair.intention.model import window_samples
from cockpit_gaze.clients.wheelchair.intention.rides import Examples, Ride
from cockpit_gaze.clients.wheelchair.intention.scores import macro_f1
from cockpit_gaze.errors import GazeError
from cockpit_gaze.training.intention.fitting import fit
from cockpit_gaze.training.intention.networks import WIDTHS, IntentionNet


@dataclass(frozen=True)
class Study:
    rides: Sequence[Ride]
    validation: Validation
    fold_count: int
    log: Callable[[str], None]

    def validated(self, design: Design, test: Sequence[Ride] = ()) -> Iterator[tuple[IntentionNet, float]]:
        """Each fold's network, and its macro F1 on the test rides or, without them, on the fold's validation part."""
        samples, simulated = window_samples(design.window_s), any(ride.simulated for ride in self.rides)
        examples, tested = Examples.of(self.rides, samples), Examples.of(test, samples) if test else None
        if missing := [each.name.lower() for each in Intention if each not in examples.labels]:
            raise GazeError(f"the rides never show {' or '.join(missing)}; record some that do")
        for kept, held in folds(examples, self.validation)[: self.fold_count]:
            net = fit(design, examples.only(kept), examples.only(held), simulated, self.log)
            scored = tested or examples.only(held)
            yield net, macro_f1(scored.labels, net.probabilities(scored.windows).argmax(axis=1))

    def searched(self, design: Design, trials: int) -> Design:
        """By tree-structured Parzen estimators, as the paper's Hyperopt is. The first trial is `design` itself."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        scales = zip(("convolution_scale", "lstm_scale", "dense_scale"), WIDTHS[design.architecture], strict=True)
        ranges = {name: (0.5, 2.0) for name, widths in scales if widths} | {
            "dropout": (0.01, 0.5),
            "rate": (3e-4, 1e-2),
        }

        def score(trial: optuna.Trial) -> float:
            values = {name: trial.suggest_float(name, *limits, log=True) for name, limits in ranges.items()}
            f1 = float(np.mean([f1 for _, f1 in self.validated(replace(design, **values))]))  # type: ignore[arg-type]
            settings = ", ".join(f"{name} {value:.3g}" for name, value in values.items())
            self.log(f"trial {trial.number + 1} of {trials}: macro F1 {f1:.3f} with {settings}")
            return f1

        search = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=design.seed))
        search.enqueue_trial({name: getattr(design, name) for name in ranges})
        search.optimize(score, trials)
        return replace(design, **search.best_params)
