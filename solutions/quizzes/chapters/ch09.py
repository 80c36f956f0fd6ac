"""Numbers to work by hand: tokens."""

from itertools import combinations, permutations

from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.tokens import Tokenizer, train_bpe

WORDS = ["low", "slow", "flow", "glow", "log", "lot", "slot", "owl"]
FIVE_LETTERS = [
    "brain",
    "chair",
    "cloud",
    "flame",
    "grape",
    "house",
    "light",
    "march",
    "night",
    "plant",
    "stone",
    "train",
    "water",
    "world",
]


@calculation(words=list(combinations(WORDS, 3)), counts=list(permutations(range(2, 7), 3)))
def two_merges(words: tuple[str, ...], counts: tuple[int, ...]) -> Problem:
    text = "".join(f"{word}\n" * count for word, count in zip(words, counts, strict=True))
    merges, ends = train_bpe(text, 2), sum(counts)
    start, middle, end = (len(Tokenizer(merges[:n]).encode(text)) - ends for n in range(3))
    first, second = (f"({a.decode()}, {b.decode()})" for a, b in merges)
    return Problem(
        f"A text's words are “{words[0]}” {counts[0]} times, “{words[1]}” {counts[1]} times and "
        f"“{words[2]}” {counts[2]} times. Count only their letters, and no pair that spans two words. "
        "Byte-pair encoding learns two merges, and breaks a tie by taking the pair that sorts first. How "
        "many tokens has the text then?",
        end,
        f"It starts as {start} bytes. The commonest pair is {first}, which occurs {start - middle} times. "
        f"Counted afresh, the commonest is then {second}, which occurs {middle - end} times. Each use of a "
        "merge saves one token.",
        Slip(start - 2, "A merge replaces its pair throughout the text, and not just once."),
    )


@calculation(word=FIVE_LETTERS, order=list(permutations(range(4))), swapped=[False, True])
def replayed_merges(word: str, order: tuple[int, ...], swapped: bool) -> Problem:
    triples = [(word[:2], word[2]), (word[2:4], word[4])]
    merges = [*((word[i], word[i + 1]) for i in order), *(triples[::-1] if swapped else triples)]
    tokenizer = Tokenizer([(a.encode(), b.encode()) for a, b in merges])
    pieces = {tokenizer.vocabulary[i].decode(): i for i in tokenizer.encode(word)}
    piece, answer = next(pair for pair in pieces.items() if word[2] in pair[0])
    return Problem(
        f"A tokenizer's merges, in order of rank, are {', '.join(f'({a}, {b})' for a, b in merges)}. They "
        f"make the ids 256 to 261. It encodes “{word}”. What is the id of the token that holds the "
        f"“{word[2]}”?",
        answer,
        "Merge the pair of lowest rank, wherever it stands, and repeat until none is left. That gives "
        f"{' · '.join(pieces)}. The token “{piece}” comes from the merge of rank {answer - 256}, counted "
        "from 0.",
        Slip(256 + merges.index(triples[0]), "That merges from left to right. The order is by rank."),
    )
