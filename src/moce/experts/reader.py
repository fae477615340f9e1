"""The words of a page's running text that answer the question, from an extractive reader."""

from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from moce.documents.sentences import Sentence
from moce.documents.structure import structure
from moce.evidence.geometry import enclose
from moce.evidence.records import Passage, Passages
from moce.experts.base import CheckpointExpert
from moce.models.arrays import softmax
from moce.models.checkpoint import Checkpoint
from moce.models.engine import text_engine
from moce.models.lean.bert import Bert, is_bert
from moce.models.threads import waiting
from moce.schema.expert import Card, Request

_SENTENCES, _MOST_TOKENS, _LONGEST_ANSWER = 3, 384, 20
_STEM = 5
"""Words are compared by so many first letters."""


class ReaderOptions(Checkpoint):
    model: str = "distilbert/distilbert-base-cased-distilled-squad"


class Reader(CheckpointExpert[ReaderOptions]):
    model_class, processor_class = "AutoModelForQuestionAnswering", "AutoTokenizer"

    @cached_property
    def card(self) -> Card:
        return Card(
            name="reader",
            summary="Finds the words of a page's English running text that answer the question",
            model=self.options.model,
            provides="passages",
            needs=("text",),
            cost=0.1,
            prompt="question",
        )

    def run(self, image: Image.Image, request: Request) -> Passages:
        """It reads `request.lines`, and not the pixels."""
        sentences = _nearest(request.question, structure(request.lines).sentences)
        if not sentences:
            return Passages(())
        start, end, score = self._span(request.question, " ".join(one.text for one in sentences))
        for sentence in sentences:
            if start < len(sentence.text):
                boxes = [request.lines[line].box for line, _, _ in sentence.within(start, end)]
                return Passages(
                    (Passage(sentence.text[start:end], enclose(boxes), score, "answer"),)
                )
            start, end = start - len(sentence.text) - 1, end - len(sentence.text) - 1
        return Passages(())

    def _load(self) -> tuple[Any, Any]:
        """What gives each token's logits as the answer's start and as its end, and a tokenizer."""
        if text_engine(self.runtime) == "lean" and is_bert(self.options):
            self.engine, bert = "lean", Bert(self.options, {})
            tokenizer = Tokenizer.from_file(str(self.options.folder / "tokenizer.json"))

            def lean(ids: Any) -> Any:
                with waiting():
                    return bert.linear("qa_outputs", bert(ids, ids >= 0)).T

            return lean, tokenizer
        import torch

        model, processor = super()._load()

        def logits(ids: Any) -> Any:
            found = model(torch.tensor(ids, device=model.device))
            return torch.cat([found.start_logits, found.end_logits]).float().cpu().numpy()

        return logits, processor.backend_tokenizer

    def _span(self, question: str, text: str) -> tuple[int, int, float]:
        self.load()
        self.processor.enable_truncation(_MOST_TOKENS)
        self.processor.encode_special_tokens = True
        encoded = self.processor.encode(question, text)
        in_text = np.equal(encoded.sequence_ids, 1)
        starts, ends = softmax(np.where(in_text, self.model(np.array([encoded.ids])), -1e4))
        spans = np.tril(np.triu(starts[:, None] * ends), _LONGEST_ANSWER)
        first, last = divmod(int(spans.argmax()), len(starts))
        return encoded.offsets[first][0], encoded.offsets[last][1], round(float(spans.max()), 3)


def _nearest(question: str, sentences: list[Sentence]) -> list[Sentence]:
    """Those that share most with the question, in their own order."""

    def words(text: str) -> set[str]:
        return {word.strip("?.,:;()\"'")[:_STEM] for word in text.lower().split()}

    asked = words(question)
    shared = [sum(len(word) ** 2 for word in asked & words(one.text)) for one in sentences]
    best = sorted(range(len(sentences)), key=lambda at: -shared[at])[:_SENTENCES]
    return [sentences[at] for at in sorted(best)]
