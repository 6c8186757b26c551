"""Trains and quantizes the network of upscaler.c. Usage: train_upscaler.py upscaler_weights.inc

It needs PyTorch, Pillow and scikit-image, whose sample pictures it learns from: `astronaut` (NASA)
and `rocket` (SpaceX), in the public domain; `coffee` (Rachel Michetti) and `brick`, `grass` and
`gravel` (CC0Textures), under CC0; and `coins` (Brooklyn Museum) and `text` (Wikipedia), with no
known copyright restrictions.
"""

import sys
import textwrap
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import data
from torch import Tensor
from torch.nn import functional

PICTURES = ["astronaut", "rocket", "coffee", "brick", "grass", "gravel", "coins", "text"]
LAYERS = [(32, 1, 5), (16, 32, 3), (16, 16, 3), (4, 16, 3)]  # Outputs, inputs, the kernel's side.
BORDER = sum(side // 2 for _, _, side in LAYERS)
PATCH = 36
STEPS = 3000

Pair = tuple[Tensor, Tensor]


def load_pairs() -> list[Pair]:
    """Each plane of each picture, at a few sizes, after and before it is halved."""
    pairs = []
    for name in PICTURES:
        for plane in Image.fromarray(getattr(data, name)()).split():
            for zoom in (1, 0.75, 0.55):
                width, height = (int(side * zoom) // 2 for side in plane.size)
                large = plane.resize((2 * width, 2 * height), Image.Resampling.LANCZOS)
                small = large.resize((width, height), Image.Resampling.BICUBIC)
                pairs.append((torch.tensor(np.array(small)), torch.tensor(np.array(large))))
    return pairs


def draw_batch(pairs: list[Pair], count: int, rng: np.random.Generator) -> Pair:
    """Patches, and the detail that the four pixels in place of each inner one add to it."""
    inputs, targets = [], []
    for index in rng.integers(len(pairs), size=count):
        small, large = pairs[index]
        y, x = (rng.integers(side - PATCH + 1) for side in small.shape)
        small = small[y : y + PATCH, x : x + PATCH]
        large = large[2 * y : 2 * (y + PATCH), 2 * x : 2 * (x + PATCH)]
        for change in (Tensor.t, Tensor.flipud, Tensor.fliplr, Tensor.bitwise_not):
            if rng.integers(2):
                small, large = change(small), change(large)
        inputs.append(small)
        targets.append(large)
    patches = torch.stack(inputs)[:, None].float()
    detail = functional.pixel_unshuffle(torch.stack(targets)[:, None].float(), 2) - patches
    return patches, detail[..., BORDER:-BORDER, BORDER:-BORDER]


def centred(weights: list[Tensor]) -> list[Tensor]:
    """The first kernels sum to 0 and there are no biases, so that a flat area gets no detail."""
    return [weights[0] - weights[0].mean((2, 3), keepdim=True), *weights[1:]]


def run(weights: list[Tensor], patches: Tensor) -> list[Tensor]:
    """Each layer's result."""
    results = [patches]
    for kernels in weights:
        sums = functional.conv2d(results[-1], kernels.contiguous(memory_format=torch.channels_last))
        results.append(sums if kernels is weights[-1] else sums.relu())
    return results[1:]


def train(pairs: list[Pair], rng: np.random.Generator) -> list[Tensor]:
    weights = [
        (torch.randn(outputs, inputs, side, side) / (side * inputs**0.5)).requires_grad_()
        for outputs, inputs, side in LAYERS
    ]
    optimizer = torch.optim.AdamW(weights, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, STEPS, pct_start=0.1)
    for step in range(STEPS):
        patches, detail = draw_batch(pairs, 12, rng)
        loss = functional.smooth_l1_loss(run(centred(weights), patches)[-1], detail, beta=4)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return [kernels.detach() for kernels in centred(weights)]


def quantize(kernels: Tensor, keep_sums: bool) -> Pair:
    """Codes in OHWI order, and a scale for each output channel."""
    rows = kernels.permute(0, 2, 3, 1).flatten(1).double()
    scales = rows.abs().amax(1, keepdim=True) / 126
    if keep_sums:  # Rounding the running sum carries each error over to the next weight.
        return (rows / scales).cumsum(1).round().diff(prepend=0 * scales).int(), scales
    return (rows / scales).round().int(), scales


def c_array(declaration: str, items: list[str]) -> str:
    lines = textwrap.fill(",".join(items).replace(",", ", "), 100, break_on_hyphens=False)
    return f"static const {declaration}[] = {{\n{lines}}};\n"


def to_c(weights: list[Tensor], patches: Tensor) -> str:
    # The last layer counts whole levels of a pixel. The others clip their very largest results.
    hidden = run(weights, patches)[:-1]
    output_scales = [*(np.quantile(result.numpy(), 0.99999) / 255 for result in hidden), 1]
    text = "/* Written by train_upscaler.py, which credits the pictures that it learnt from. */\n"
    table = "static const layer layers[] = {\n"
    for i, (outputs, inputs, side) in enumerate(LAYERS):
        codes, scales = quantize(weights[i], keep_sums=i == 0)
        text += c_array(f"int8_t weights_{i}", [str(c) for c in codes.flatten().tolist()])
        text += c_array(f"float scales_{i}", [f"{s:.6e}f" for s in scales.flatten().tolist()])
        shape = f"{{{outputs}, {side}, {side}, {inputs}}}"
        table += f"    {{{shape}, weights_{i}, scales_{i}, {output_scales[i]:.6e}f}},\n"
    return text + table + "};\n"


def main(output: str) -> None:
    torch.manual_seed(1)
    torch.set_num_threads(1)
    rng = np.random.default_rng(1)
    pairs = load_pairs()
    weights = train(pairs, rng)
    Path(output).write_text(to_c(weights, draw_batch(pairs, 500, rng)[0]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
