"""Split labelled questions by image, and add model-written rewordings and unanswerable questions.

    python tools/reword.py DATA OUT

DATA holds a folder for each set, with a `questions.jsonl` in the batch format. The first 70% of
each set's images go to OUT/fit and the rest to OUT/test. The two use different wordings.
"""

import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moce.evidence.verbalize import with_article

Row = dict[str, Any]

FIT_SHARE = 0.7

# For each category: how to take the slots from a question, wordings to fit on, wordings to test on.
WORDINGS = {
    "presence": (
        r"Is there an? (.+) in the image\?",
        "Can you see {a}?|Does this photo contain {a}?|{0} present?|Is {a} visible here?",
        "Do you notice {a} anywhere in this shot?|Would you say the picture has {a} in it?"
        "|any {0} here?|Tell me if {a} appears in the scene.|Has the camera caught {a}?",
    ),
    "count": (
        r"How many (.+) are in the image\?",
        "Count the {0}.|What is the number of {0} in this picture?|How many {0} can you see?",
        "How many {0} does this photo show?|number of {0}?|Give me a count of the visible {0}."
        "|In total, how many {0} can be spotted?",
    ),
    "side": (
        r"Is the (.+) to the left or to the right of the (.+)\?",
        "Is the {0} left or right of the {1}?|On which side of the {1} is the {0}, left or right?",
        "Relative to the {1}, is the {0} on the left or the right?|{0}: left or right of the {1}?"
        "|Does the {0} sit on the right or on the left side of the {1}?",
    ),
    "company": (
        "",
        "Which store is this from?|Who is the vendor?|merchant name",
        "What business gave out this receipt?|Name the shop.|who was the seller",
    ),
    "date": (
        "",
        "When was this purchase made?|date?|On which date was the bill issued?",
        "What day is the receipt from?|transaction date|When did I buy this?",
    ),
    "address": (
        "",
        "Where is the shop located?|store address|What is the seller's address?",
        "What address is printed for the business?|Where is this merchant based?|vendor location?",
    ),
    "total": (
        "",
        "How much was paid?|total?|What does the bill come to?",
        "What was the grand total?|How much did I spend?|final amount payable",
    ),
    "key-value": (
        r'what is "(.*\w.*?):?" information in the image\?',
        "What is the {l}?|What is entered under {0}?|{l}:",
        "What does the form give for {l}?|Read the field '{0}'.|What is filled in next to {0}?",
    ),
}


def reworded(row: Row, part: str, chance: random.Random) -> Row | None:
    question = row["question"]
    if row.get("category") in WORDINGS:
        pattern, *wordings = WORDINGS[row["category"]]
        if not (found := re.match(pattern, question)):
            return None
        slots = found.groups() or ("",)
        wording = chance.choice(wordings[part == "test"].split("|"))
        question = wording.format(*slots, a=with_article(slots[0]), l=slots[0].lower())
        if chance.random() < 0.25:
            question = _mistyped(question, chance)
    elif row["metric"] == "relaxed" and part == "test":
        terse = re.sub(r"(?i)\b(?:what (?:is|was) |the )", "", question).rstrip("? ").lower()
        question = terse if chance.random() < 0.5 else _mistyped(question, chance)
    else:
        return None
    return row | {"question": question}


def _mistyped(text: str, chance: random.Random) -> str:
    words = list(re.finditer(r"[a-z]{5,}", text))
    if not words:
        return text
    word = chance.choice(words)
    at = chance.randrange(word.start() + 1, word.end() - 1)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def unanswerable(rows: list[Row], part: str) -> Iterator[Row]:
    """Questions about a field, a year or an object that the picture lacks."""
    fields = {
        "fit": "passport number|blood type|license plate|flight number|due date|customer's address",
        "test": "policy number|date of birth|serial number|gross weight|email address|expiry date",
    }[part].split("|")
    by_image = {row["image"]: row for row in rows if row.get("category") not in ("count", "side")}
    for number, row in enumerate(by_image.values()):
        absent = row | {
            "id": f"{row['id']}-absent",
            "answers": [None],
            "category": "absent",
            "metric": "exact",
        }
        if row.get("category") == "key-value":
            yield absent | {"question": f'What is "{fields[number % 4].upper()}" on this form?'}
        if row.get("category") in ("key-value", "total"):
            yield absent | {
                "id": f"{row['id']}-lacking",
                "question": f"What is the {fields[number % 6]}?",
            }
        elif row.get("category") == "presence" and row["answers"] == ["no"] and number % 2:
            noun = re.sub(WORDINGS["presence"][0], r"\1", row["question"])
            yield absent | {
                "question": ("What color is the {}?", "Where is the {}?")[number % 4 // 2].format(
                    noun
                )
            }
        elif row.get("category") == "augmented" and number % 4 == 0:
            question, years = re.subn(
                r"^(How m.*|What was .*) in 20\d\d\?", r"\1 in 1931?", row["question"]
            )
            if years:
                yield absent | {"question": question}


def main(data: Path, out: Path) -> None:
    for source in sorted(data.glob("*/questions.jsonl")):
        rows = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
        rows = [row | {"image": str((source.parent / row["image"]).resolve())} for row in rows]
        images = list(dict.fromkeys(row["image"] for row in rows))
        fitted = set(images[: round(FIT_SHARE * len(images))])
        for part in ("fit", "test"):
            own = [row for row in rows if (row["image"] in fitted) == (part == "fit")]
            others = [reworded(row, part, random.Random(row["id"])) for row in own]
            files = {"": own, "-reworded": filter(None, others), "-absent": unanswerable(own, part)}
            (out / part).mkdir(parents=True, exist_ok=True)
            for suffix, chosen in files.items():
                if text := "".join(json.dumps(row) + "\n" for row in chosen):
                    (out / part / f"{source.parent.name}{suffix}.jsonl").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
