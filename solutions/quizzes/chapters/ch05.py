"""Numbers to work by hand: positions."""

import math

from solutions.quizzes.chapters.working import (
    added,
    short,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.positions import sinusoidal_encoding


@calculation(2, d=[4, 8, 16], position=range(2, 100), channel=[3, 5, 7, 9])
def table_entry(d: int, position: int, channel: int) -> Problem | None:
    speed = 10000 ** (-(channel - 1) / d)
    if channel >= d or not 0.3 < speed * position < 10:
        return None
    return Problem(
        f"In the sinusoidal encoding with $d = {d}$ and a base of 10,000, sines and cosines alternate. "
        f"Counting both from 0, what is in channel {channel} at position {position}? Angles are in radians.",
        sinusoidal_encoding(position + 1, d)[position, channel].item(),
        f"Channel {channel} is the cosine of hand $i = {channel // 2}$, whose speed is "
        f"$1 / 10000^{{{channel - 1}/{d}}}$ = {speed:.4g}. The angle is {position} times that, or "
        f"{short(speed * position)}. Take its cosine.",
        Slip(
            math.cos(position / 10000 ** (channel / d)),
            "That puts the channel's number in the exponent. A cosine shares the angle of the sine before it.",
        ),
    )


@calculation(2, first=range(1, 41), offset=range(1, 61))
def position_score(first: int, offset: int) -> Problem:
    table, slow = sinusoidal_encoding(first + offset + 1, 4), offset / 100
    return Problem(
        "With $d = 4$, the sinusoidal encoding's two hands turn by 1 and by 0.01 radians for each "
        f"position. What is the dot product of the vectors of positions {first} and {first + offset}?",
        (table[first] @ table[first + offset]).item(),
        f"Only the offset, {offset}, matters. Each hand adds the cosine of the angle between its two "
        f"places: cos({offset}) + cos({slow}) = {added([math.cos(offset), math.cos(slow)])}.",
        Slip(
            math.cos(math.radians(offset)) + math.cos(math.radians(slow)),
            "Your calculator is set to degrees. The angles are in radians.",
        ),
    )
