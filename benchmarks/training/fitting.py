"""What training either network takes: the loop, and the export to a small ONNX file."""

import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

B = TypeVar("B")


def fit(
    rates: dict[nn.Module, float], epochs: list[list[B]], loss_of: Callable[[B], Tensor]
) -> None:
    """Trains these networks together, each at its own highest learning rate."""
    network = nn.ModuleList(rates)
    groups = [{"params": [p for p in each.parameters() if p.requires_grad]} for each in rates]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        list(rates.values()),
        total_steps=sum(map(len, epochs)),
        pct_start=0.07,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    network.train()
    for number, batches in enumerate(epochs, start=1):
        began, total = time.monotonic(), 0.0
        for batch in batches:
            with torch.autocast("cpu", torch.bfloat16):
                loss = loss_of(batch)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
            optimiser.step()
            schedule.step()
            total += loss.item()
        seconds = time.monotonic() - began
        print(f"Epoch {number}: loss {total / len(batches):.3f}, {seconds:.0f} s", flush=True)
    network.eval()


def export(
    network: nn.Module,
    inputs: dict[str, Tensor],
    outputs: Sequence[str],
    path: Path,
    *,
    varying: dict[str, int],
    is_quantised: bool = True,
) -> None:
    """`varying` gives the axis, of each input that has one, whose length varies.

    A quantised network's output shifts with the rest of a batch, so it must be run on one input.
    """
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, "whole.onnx")
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            whole,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {axis: "length"} for name, axis in varying.items()},
            dynamo=False,
        )
        if is_quantised:
            # With the full range, sums overflow on processors that lack VNNI.
            quantize_dynamic(whole, path, per_channel=True, reduce_range=True)
        else:
            shutil.copy(whole, path)
