"""A reply's tokens: the rationale, a blank line that ends it, and the answer in a tag."""

from functools import cached_property, lru_cache

from moce.cogsense.tags import BLANK_LINE, tagged
from moce.models.stock import StockModel
from moce.schema.errors import InputError

REQUEST = "Reason step by step, then give the letter as <answer>X</answer>."


class Wording:
    def __init__(self, stock: StockModel) -> None:
        self._stock = stock
        terminator = stock.chat.text(BLANK_LINE)
        if len(terminator) != 1:
            raise InputError("CogSense needs a tokenizer that has one token for a blank line")
        self.terminator = terminator[0]
        self.tag = lru_cache(1024)(self._tag)

    @cached_property
    def ends(self) -> list[int]:
        """Every way to end a rationale. Together they are one action, written as `terminator`."""
        tokenizer = self._stock.tokenizer
        texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
        blank = [token for token, text in enumerate(texts) if BLANK_LINE in text]
        return sorted({*blank, *self._stock.stops})

    def rationale(self, text: str) -> list[int]:
        lines = (line.strip() for line in text.splitlines())
        return self._stock.chat.reply("\n".join(filter(None, lines)))

    def _tag(self, answer: str) -> list[int]:
        return self._stock.chat.text(tagged(answer))
