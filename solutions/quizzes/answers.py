"""What counts as the answer to a calculation. The page, each LMS and the printed key all follow this."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from solutions.quizzes.questions import Shape


@dataclass(frozen=True)
class NumberAnswer:
    value: Decimal
    decimals: int

    kind = "number"

    @property
    def margin(self) -> Decimal:
        """All that rounds to within one of the last digit, so that no LMS has to decide a case on the edge."""
        return Decimal("1.5").scaleb(-self.decimals) if self.decimals else Decimal(0)

    @property
    def instruction(self) -> str:
        if not self.decimals:
            return "Give a whole number."
        places = f"{self.decimals} decimal place{'s' * (self.decimals > 1)}"
        return f"Round to {places}, at the end only. The last digit may be off by one."

    @property
    def accepted(self) -> str:
        unit = Decimal(1).scaleb(-self.decimals)
        return _signed(f"{self.value - unit} to {self.value + unit}") if self.decimals else ""

    def is_near(self, other: "Answer") -> bool:
        return isinstance(other, NumberAnswer) and abs(self.value - other.value) <= 2 * self.margin

    def __str__(self) -> str:
        return _signed(f"{self.value:,}")


@dataclass(frozen=True)
class ShapeAnswer:
    sizes: Shape

    kind = "shape"
    instruction = "Give the sizes in order, with commas between, as in (9, 1)."
    accepted = ""

    @property
    def spellings(self) -> list[str]:
        """For an LMS, which only compares text. None has a *, which to Moodle means anything."""
        rows = [between.join(map(str, self.sizes)) for between in (", ", ",", " ", "x", " x ", "×", " × ")]
        forms = ["({})", "{}", "[{}]", "( {} )"]
        return [form.format(row) for form in forms for row in rows] + [f"torch.Size([{rows[0]}])"]

    def is_near(self, other: "Answer") -> bool:
        return self == other

    def __str__(self) -> str:
        return self.spellings[0]


Answer = NumberAnswer | ShapeAnswer


def answer_of(value: float | Shape, decimals: int) -> Answer:
    if isinstance(value, tuple):
        return ShapeAnswer(tuple(value))
    # The first rounding removes float32's error, which would decide a half differently on each machine.
    exact = Decimal(f"{value:.{decimals + 3}f}")
    return NumberAnswer(exact.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP) + 0, decimals)


def _signed(text: str) -> str:
    return text.replace("-", "−")
