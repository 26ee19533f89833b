"""The training loop of all three networks. It resumes from its checkpoint, on any number of processes."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import load_file, save_file
from timm.optim.muon import Muon

from cockpit_gaze.files import replacing
from cockpit_gaze.training.examples import Examples
from cockpit_gaze.training.task import Batch, Task

BATCH = 64
PEAK_RATE = 2e-3
WARM_UP_SHARE, DECAY_SHARE = 0.02, 0.7
CHECKPOINT_STEPS = 250
HELD_OUT_BATCHES = 8


def train(task: Task, data: Path, checkpoint: Path, steps: int, log: Callable[[str], None]) -> bool:
    """Trains `task` in place up to `steps`. Returns whether this is the process that should export it."""
    accelerator = Accelerator(mixed_precision=task.mixed_precision, cpu=not torch.cuda.is_available())
    cv2.setNumThreads(1)
    examples, held_out = Examples.split(data)
    task.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser: torch.optim.Optimizer = Muon(task.parameters(), lr=PEAK_RATE, weight_decay=0.02, nesterov=True)
    first_step = restore(checkpoint, task, optimiser) if checkpoint.exists() else 0
    network = accelerator.prepare_model(task)
    share, started = BATCH // accelerator.num_processes, time.monotonic()
    for step in range(first_step, steps):
        progress = (step + 1) / steps
        for group in optimiser.param_groups:
            group["lr"] = PEAK_RATE * min(progress / WARM_UP_SHARE, 1, (1.003 - progress) / DECAY_SHARE)
        rng = np.random.default_rng([step, accelerator.process_index])
        batch = make_batch(task, examples, np.arange(share) < round(share * task.rendered_share), rng)
        loss = task.losses(network(*(batch[name] for name in task.inputs)), batch)["loss"]
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(task.parameters(), 5.0)
        optimiser.step()
        if accelerator.is_main_process and ((step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps):
            _save(checkpoint, task, optimiser, step + 1)
            rate = (step + 1 - first_step) * BATCH / (time.monotonic() - started)
            log(f"step {step + 1} of {steps}, {rate:.0f} images/s, loss {loss.item():.3f}")
            if (step + 1) % (4 * CHECKPOINT_STEPS) == 0 or step + 1 == steps:
                for kind, rendered in (("renders", True), ("photos", False)):
                    scores = evaluate(task, held_out, rendered)
                    log(f"  held-out {kind}: " + ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))
    accelerator.unwrap_model(network, keep_fp32_wrapper=False)
    return bool(accelerator.is_main_process)


def make_batch(
    task: Task, examples: Examples, rendered: np.typing.NDArray[np.bool_], rng: np.random.Generator
) -> Batch:
    pilots = [examples.of_one_pilot(rng) for _ in range(0, len(rendered), task.run_length)]
    samples = [task.sample(pilots[n // task.run_length], bool(each), rng) for n, each in enumerate(rendered)]
    device = next(task.parameters()).device
    stacked = {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}
    return {name: (values if name in task.inputs else values.float()).to(device) for name, values in stacked.items()}


@torch.no_grad()
def evaluate(task: Task, examples: Examples, rendered: bool, batches: int = HELD_OUT_BATCHES) -> dict[str, float]:
    """Mean losses on augmented examples, the same ones at every call."""
    rng, totals = np.random.default_rng(0), defaultdict[str, float](float)
    task.eval()
    for _ in range(batches):
        batch = make_batch(task, examples, np.full(BATCH, rendered), rng)
        for name, value in task.losses(task(*(batch[name] for name in task.inputs)), batch).items():
            totals[name] += value.item() / batches
    task.train()
    return totals


def restore(checkpoint: Path, task: Task, optimiser: torch.optim.Optimizer | None = None) -> int:
    """Loads a checkpoint and returns the number of steps that it has had."""
    stored = load_file(checkpoint)
    task.load_state_dict({name: stored[f"network/{name}"] for name in task.state_dict()})
    if optimiser is not None:
        state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, value in stored.items():
            if key.startswith("optimiser/"):
                _, number, name = key.split("/")
                state[int(number)][name] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(stored["step"])


def _save(checkpoint: Path, task: Task, optimiser: torch.optim.Optimizer, step: int) -> None:
    tensors = {"step": step} | {f"network/{name}": value for name, value in task.state_dict().items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{name}": value for name, value in state.items()}
    with replacing(checkpoint) as scratch:
        save_file({name: torch.as_tensor(value).contiguous() for name, value in tensors.items()}, scratch)
