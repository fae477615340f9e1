"""The `<answer>` tag, in which a reply gives its answer after the rationale."""

import re

ANSWER_TAG = re.compile(r"<answer>(.*?)</answer>", re.IGNORECASE | re.DOTALL)
BLANK_LINE = "\n\n"
"""Ends a rationale, before the tag."""


def tagged(answer: str) -> str:
    return f"<answer>{answer}</answer>"


def untagged(reply: str) -> str:
    """The text in the last answer tag, or the whole reply if it has none."""
    tags = ANSWER_TAG.findall(reply)
    return tags[-1].strip() if tags else reply
