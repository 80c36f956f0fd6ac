"""Numbers to work by hand: other kinds of data."""

import torch

from solutions.quizzes.chapters.working import added
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.mixed_inputs import prefix_mask
from solutions.reference.speech import log_spectrogram
from solutions.reference.vision import image_patches


@calculation(size=[2, 4, 5, 8, 10, 16], rows=range(2, 10), columns=range(2, 10))
def patch_shape(size: int, rows: int, columns: int) -> Problem:
    height, width = rows * size, columns * size
    return Problem(
        f"One colour image, {height} pixels high and {width} wide, is cut into patches of {size} by {size}. "
        "What is the shape of the result, as (tokens, numbers in each), before any class token is added?",
        image_patches(torch.ones(1, 3, height, width), size)[0].shape,
        f"There are {rows} rows of {columns} patches. Each patch holds 3 colours of {size} × {size} pixels.",
        Slip((rows * columns, size * size), "A colour image has three numbers for each pixel."),
    )


@calculation(frame=[200, 256, 320, 400, 512], hop=[80, 100, 128, 160], samples=range(2000, 9000, 500))
def spectrogram_shape(frame: int, hop: int, samples: int) -> Problem:
    frames, channels = log_spectrogram(torch.zeros(samples), torch.ones(frame), hop).shape
    return Problem(
        f"A sound of {samples:,} samples is cut into frames of {frame}, with a hop of {hop}. Nothing is "
        "padded, so only whole frames count. What is the shape of its spectrogram, as (frames, "
        "frequencies)?",
        (frames, channels),
        f"After the first frame, {samples - frame:,} samples are left, which is room for {frames - 1} whole "
        f"hops. The frequencies run from 0 to {frame // 2} cycles a frame, both included.",
        Slip((frames, frame // 2), "The frequencies start at 0 cycles, so there is one more."),
    )


@calculation(patches=range(4, 17), question=range(2, 7), answer=range(2, 7))
def prefix_pairs(patches: int, question: int, answer: int) -> Problem:
    prefix, seq = patches + question, patches + question + answer
    seen = prefix_mask(torch.tensor([prefix]), seq)[0, 0].sum(dim=1)
    return Problem(
        f"A sequence has {patches} patches, a question of {question} tokens, and then an answer of "
        f"{answer}. The picture and the question are the prefix. How many pairs of a query and a key does "
        "the prefix mask allow?",
        int(seen.sum()),
        f"Each of the prefix's {prefix} tokens sees all {prefix}, which makes {prefix**2}. The answer's "
        f"tokens see the prefix and the answer so far: {added(seen[prefix:])}.",
        Slip(seq * (seq + 1) // 2, "That is the causal mask. Within the prefix, tokens see both ways."),
    )
