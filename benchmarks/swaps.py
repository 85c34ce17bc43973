"""How many true sentences the claim check passes, and how many it catches once a number or a name in them is swapped.

python benchmarks/swaps.py FOLDER [SEED]

The evidence is the sentence's paragraph. Half of the new values come from that same paragraph, where it has one.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import openbook
from openbook.language.sentences import sentence_spans

SENTENCES = 200
KINDS = {
    "number": re.compile(r"(?<![\w.,-])\d+(?:[.,]\d+)*(?![\w-])"),
    "name": re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*\b"),
}


def cases(folder, seed):
    """Each: the kind, the paragraph, a sentence of it, and that sentence with one value swapped."""
    chance = random.Random(seed)
    text = "\n\n".join(path.read_text("utf-8") for path in sorted(Path(folder).glob("*.md")))
    paragraphs = [paragraph for paragraph in text.split("\n\n") if len(paragraph) > 300]
    pairs = [(p, p[start:end]) for p in paragraphs for start, end in sentence_spans(p) if 40 < end - start < 400]
    for kind, pattern in KINDS.items():
        everywhere = pattern.findall(text)
        chosen = chance.sample([pair for pair in pairs if pattern.search(pair[1])], SENTENCES // len(KINDS))
        for number, (paragraph, sentence) in enumerate(chosen):
            old = chance.choice(list(pattern.finditer(sentence)))
            nearby, anywhere = (
                [value for value in values if not set(value.split()) & set(old[0].split())]
                for values in (pattern.findall(paragraph), everywhere)
            )
            new = chance.choice(nearby if nearby and number % 2 else anywhere)
            yield kind, paragraph, sentence, sentence[: old.start()] + new + sentence[old.end() :]


if __name__ == "__main__":
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch, openbook.open(Path(scratch, "index")) as book:
        for kind, paragraph, true, swapped in cases(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 0):
            counts["true sentences passed"] += book.verify(true, [paragraph]).supported
            counts[f"swapped {kind}s caught"] += book.verify(swapped, [paragraph]).status == "unsupported"
    print(f"Of {SENTENCES} sentences, half with each kind of swap:", dict(counts))
