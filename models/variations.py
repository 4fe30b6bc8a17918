"""Made-up pairs that teach what a tidy corpus does not: copying, and careless typing."""

import random
import re
import string
from collections import Counter
from itertools import product

from corpus import Pair

# Spellable whatever the corpus holds.
ALPHABET = string.ascii_letters + string.digits + string.punctuation + "ÄÖÜäöüßáàçéèíñóú€£°"
WORD = re.compile(r"\d+|[^\W\d]+")
FRAMES = (
    *("{text} {copy}", "{copy} {text}", "{copy}: {text}", "{text} ({copy})", "{copy} - {text}"),
    *("{copy}. {text}", "{copy}{text}", "{text}{copy}", '"{text}" {copy}', "{copy}"),
)


def words(sentence: str) -> list[str]:
    return list(dict.fromkeys(WORD.findall(sentence)))


def replace_word(sentence: str, old: str, new: str) -> str:
    """Replaces a whole word, and keeps a name's genitive s."""
    changes = {old: new, f"{old}s": f"{new}s"}
    return WORD.sub(lambda word: changes.get(word[0], word[0]), sentence)


def align_words(pairs: list[Pair]) -> dict[str, str]:
    """Each source word's usual translation, for words that have one (by Dice's coefficient)."""
    sources: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    together: Counter[tuple[str, str]] = Counter()
    for pair in pairs:
        # Short words are mostly grammar, unless they are names that both sides share.
        left, right = words(pair.source), words(pair.target)
        names = {word for word in left if len(word) == 3 and word.istitle() and word in right}
        left, right = ([w for w in side if len(w) > 3 or w in names] for side in (left, right))
        sources.update(left)
        targets.update(right)
        together.update(product(left, right))
    dice = {(a, b): 2 * n / (sources[a] + targets[b]) for (a, b), n in together.items() if n > 2}
    return dict(sorted((link for link in dice if dice[link] > 0.45), key=dice.__getitem__))


class Variations:
    def __init__(self, pairs: list[Pair], seed: int) -> None:
        self.random = random.Random(seed)
        self.pairs = pairs
        self.with_numbers = [pair for pair in pairs if shared_numbers(pair)]
        self.dictionary = align_words(pairs)
        self.known = {word for pair in pairs for word in words(" ".join(pair).lower())}
        self.words = sorted(self.known)

    def generate(self) -> list[Pair]:
        """About half as many pairs again."""
        recipes = (
            (0.25, self.pairs, self.with_other_words),
            (0.04, self.with_numbers, self.with_other_numbers),
            (0.04, self.pairs, self.framed),
            (0.12, self.pairs, self.careless),
            (0.03, self.pairs, self.joined),
        )
        made = [Pair(*entry) for entry in self.dictionary.items()]
        made += [Pair(source.title(), target.title()) for source, target in made]
        for share, pool, vary in recipes:
            picked = self.random.choices(pool, k=int(share * len(self.pairs))) if pool else []
            made += [varied for pair in picked if (varied := vary(pair)) != pair]
        return made

    def drills(self, phrases: list[Pair]) -> list[Pair]:
        """Each phrase often enough to be learnt by heart, typed carefully and not."""
        repeated = phrases * (1 + len(self.pairs) // 25_000)
        return repeated + [self.careless(pair) for pair in repeated]

    def with_other_words(self, pair: Pair) -> Pair:
        source, target = pair
        slots = [word for word in words(source) if self.dictionary.get(word) in words(target)]
        count = min(len(slots), self.random.choice((1, 1, 1, 2, 3)))
        for word in self.random.sample(slots, count):
            translation = self.dictionary[word]
            as_name = translation.istitle() and self.random.random() < 0.65
            copy = self.name() if as_name else self.stand_in()
            source = replace_word(source, word, copy)
            target = replace_word(target, translation, copy)
            if source.count(copy) != target.count(copy):
                return pair
        return Pair(source, target)

    def with_other_numbers(self, pair: Pair) -> Pair:
        numbers = shared_numbers(pair)
        for old in numbers:
            # Several numbers are often a time or groups of thousands, which keep their lengths.
            new = self.number(len(old) if len(numbers) > 1 else 0)
            pair = Pair(*(replace_word(side, old, new) for side in pair))
        return pair

    def framed(self, pair: Pair) -> Pair:
        copy = self.random.choice((self.stand_in, self.name, self.number, self.symbols))()
        frame = self.random.choice(FRAMES)
        return Pair(*(frame.format(text=side, copy=copy) for side in pair))

    def careless(self, pair: Pair) -> Pair:
        """Without the first capital, the final mark, or both."""
        source, target = pair
        lower, unfinished = self.random.choice(((True, False), (False, True), (True, True)))
        if lower:
            source = self.random.choice((source.lower(), source[0].lower() + source[1:]))
        if unfinished:
            source, target = source.rstrip(".!?。！？"), target.rstrip(".!。！")
        return Pair(source, target)

    def joined(self, pair: Pair) -> Pair:
        """Longer than most of the corpus, so that late positions are trained too."""
        others = self.random.choices(self.pairs, k=self.random.randint(1, 3))
        return Pair(*(" ".join(sides) for sides in zip(pair, *others, strict=True)))

    def stand_in(self) -> str:
        letters = "".join(self.random.choices(string.ascii_uppercase, k=self.random.randint(2, 4)))
        index = self.random.randrange(self.random.choice((10, 100)))
        return self.random.choice((f"XQ{letters[0]}", letters, f"PH_{index}", f"{letters}{index}"))

    def name(self) -> str:
        """The start of one word and the end of another; now and then, two such names."""
        head, tail = self.random.choices(self.words, k=2)
        name = head[: self.random.randint(1, 5)] + tail[-self.random.randint(2, 4) :]
        while name in self.known:  # Real words are for translating.
            name += self.random.choice(string.ascii_lowercase)
        return f"{name.title()} {self.name()}" if self.random.random() < 0.15 else name.title()

    def number(self, digits: int = 0) -> str:
        digits = digits or self.random.choice((1, 2, 2, 3, 3, 4, 4, 5, 6))
        return "".join(self.random.choices(string.digits, k=digits))

    def symbols(self) -> str:
        return "".join(self.random.choices(ALPHABET, k=self.random.randint(1, 6)))


def shared_numbers(pair: Pair) -> list[str]:
    return [word for word in words(pair.source) if word.isdigit() and word in words(pair.target)]
