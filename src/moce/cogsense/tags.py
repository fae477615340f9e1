"""The tag in which a reply that reasons gives its answer."""

import re

ANSWER_TAG = re.compile(r"<answer>(.*?)</answer>", re.IGNORECASE | re.DOTALL)
BLANK_LINE = "\n\n"
"""Ends a rationale, before the tag."""


def tagged(answer: str) -> str:
    return f"<answer>{answer}</answer>"


def untagged(reply: str) -> str:
    """What the last tag holds, or else the whole reply."""
    tags = ANSWER_TAG.findall(reply)
    return tags[-1].strip() if tags else reply
