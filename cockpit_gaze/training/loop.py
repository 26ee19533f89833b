"""The training loop of every network. It resumes from its checkpoint, on any number of processes."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import load_file, save_file
from timm.optim import muon

from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Array
from cockpit_gaze.training.gpu import GraphStepper, ReplayBuffer, Stepper, stacked
from cockpit_gaze.training.task import Batch, Source, Task

WARM_UP_SHARE, DECAY_SHARE = 0.02, 0.7
CHECKPOINT_STEPS, REPLAY_CHECKPOINT_STEPS = 250, 1000
HELD_OUT_BATCHES, HELD_OUT_BATCH = 8, 64

NATIVE_BFLOAT16 = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
if not NATIVE_BFLOAT16:  # Muon has no setting for this, and would take twenty times as long
    muon.zeropower_via_newtonschulz = partial(muon.zeropower_via_newtonschulz, dtype=torch.float32)


@dataclass(frozen=True)
class Schedule:
    """Muon, at a rate that warms up, holds and falls to nothing; or, with `drop_at`, Adam at two fixed rates."""

    steps: int
    batch: int = 64  # over all processes
    peak_rate: float = 2e-3
    drop_at: float | None = None  # the share of the steps after which the rate is a tenth
    seed: int = 0
    minutes: float = math.inf  # the schedule is compressed, if need be, to end in this time
    workers: int = 0  # processes that fill a replay buffer; with none, each example is made afresh and used once

    def optimiser(self, task: Task) -> torch.optim.Optimizer:
        by_scale = defaultdict(list)
        for name, weight in task.named_parameters():
            if weight.requires_grad:
                by_scale[task.rate_scale(name)].append(weight)
        groups = [{"params": weights, "rate_scale": scale} for scale, weights in by_scale.items()]
        if self.drop_at is not None:
            return torch.optim.Adam(groups, self.peak_rate)
        return muon.Muon(groups, lr=self.peak_rate, weight_decay=0.02, nesterov=True)

    def rate(self, progress: float) -> float:
        if self.drop_at is not None:
            return self.peak_rate * (1 if progress <= self.drop_at else 0.1)
        return self.peak_rate * min(progress / WARM_UP_SHARE, 1, (1.003 - progress) / DECAY_SHARE)


def accelerator_for(task: Task | type[Task]) -> Accelerator:
    gpu = torch.cuda.is_available()
    mixed = NATIVE_BFLOAT16 and (gpu or task.mixed_precision)
    return Accelerator(mixed_precision="bf16" if mixed else "no", cpu=not gpu)


def train(
    task: Task,
    source: Source,
    schedule: Schedule,
    checkpoint: Path,
    log: Callable[[str], None],
    held_out: Mapping[str, Source] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> bool:
    """Trains `task` in place. Returns whether this is the process that should export it.

    `should_stop` is asked at each checkpoint, and can stop a single process early.
    """
    accelerator, steps, started_s = accelerator_for(task), schedule.steps, time.monotonic()
    task.train().to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = schedule.optimiser(task)
    first_step = restore(checkpoint, task, optimiser) if checkpoint.exists() else 0
    network = accelerator.prepare_model(task)
    share = max(schedule.batch // accelerator.num_processes, 2)
    replay = ReplayBuffer(task, source, schedule.workers, schedule.seed + first_step) if schedule.workers else None
    eager = Stepper(task, network, optimiser)
    stepper: Stepper | GraphStepper = eager
    if replay and accelerator.device.type == "cuda" and accelerator.num_processes == 1:
        torch.backends.cudnn.benchmark = True
        stepper = GraphStepper(eager, task, schedule.peak_rate, replay.lock)
    interval, loaded_s = REPLAY_CHECKPOINT_STEPS if replay else CHECKPOINT_STEPS, time.monotonic()
    for step in range(first_step, steps):
        if step == first_step + 1:  # the first step loads the kernels, which must not use up the warm-up
            loaded_s = time.monotonic()
        late = (time.monotonic() - loaded_s) / max(60 * schedule.minutes - (loaded_s - started_s), 1e-3)
        progress = min(max((step + 1) / steps, late), 1)
        rng = np.random.default_rng([step, accelerator.process_index, schedule.seed])
        batch = replay.batch(share) if replay else collated(task, source(share, rng))
        loss = stepper.step(batch, schedule.rate(progress))
        if accelerator.is_main_process and ((step + 1) % interval == 0 or progress == 1):
            _save(checkpoint, task, optimiser, steps if progress == 1 else step + 1)
            images_per_s = (step + 1 - first_step) * schedule.batch / (time.monotonic() - started_s)
            made = f" of {replay.made} examples" if replay else ""
            log(f"step {step + 1} of {steps}, {images_per_s:.0f} images/s{made}, loss {loss.item():.3f}")
            if (step + 1) % (4 * interval) == 0 or progress == 1:
                for kind, each in (held_out or {}).items():
                    scores = evaluate(task, each)
                    log(f"  held-out {kind}: " + ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))
            if should_stop() or progress == 1:
                break
    if replay:
        replay.close()
    accelerator.unwrap_model(network, keep_fp32_wrapper=False)
    return bool(accelerator.is_main_process)


def collated(task: Task, samples: list[dict[str, Array]]) -> Batch:
    device = next(task.parameters()).device
    return {name: torch.from_numpy(values).to(device) for name, values in stacked(task, samples).items()}


@torch.no_grad()
def evaluate(task: Task, source: Source) -> dict[str, float]:
    """Mean losses on augmented examples, the same ones at every call."""
    rng, totals = np.random.default_rng(0), defaultdict[str, float](float)
    task.eval()
    for _ in range(HELD_OUT_BATCHES):
        batch = collated(task, source(HELD_OUT_BATCH, rng))
        for name, value in task.losses(task(*(batch[name] for name in task.inputs)), batch).items():
            totals[name] += value.item() / HELD_OUT_BATCHES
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
    dense = {name: torch.as_tensor(each).clone(memory_format=torch.contiguous_format) for name, each in tensors.items()}
    with replacing(checkpoint) as scratch:
        save_file(dense, scratch)
