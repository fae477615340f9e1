"""The words of a page's running text that answer the question, from an extractive reader."""

from functools import cached_property

from PIL import Image

from moce.documents.sentences import Sentence
from moce.documents.structure import structure
from moce.evidence.geometry import enclose
from moce.evidence.records import Passage, Passages
from moce.experts.base import CheckpointExpert
from moce.models.checkpoint import Checkpoint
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

    def _span(self, question: str, text: str) -> tuple[int, int, float]:
        import torch

        self.load()
        encoded = self.processor(
            question,
            text,
            return_tensors="pt",
            return_offsets_mapping=True,
            truncation=True,
            max_length=_MOST_TOKENS,
            split_special_tokens=True,
        )
        offsets = encoded.pop("offset_mapping")[0].tolist()
        with torch.inference_mode():
            found = self.model(**encoded.to(self.model.device))
        asked = torch.tensor([part != 1 for part in encoded.sequence_ids()])
        starts, ends = (
            logits[0].float().cpu().masked_fill(asked, -1e4).softmax(0)
            for logits in (found.start_logits, found.end_logits)
        )
        spans = (starts[:, None] * ends).triu().tril(_LONGEST_ANSWER)
        first, last = divmod(int(spans.argmax()), len(starts))
        return offsets[first][0], offsets[last][1], round(float(spans.max()), 3)


def _nearest(question: str, sentences: list[Sentence]) -> list[Sentence]:
    """Those that share most with the question, in their own order."""

    def words(text: str) -> set[str]:
        return {word.strip("?.,:;()\"'")[:_STEM] for word in text.lower().split()}

    asked = words(question)
    shared = [sum(len(word) ** 2 for word in asked & words(one.text)) for one in sentences]
    best = sorted(range(len(sentences)), key=lambda at: -shared[at])[:_SENTENCES]
    return [sentences[at] for at in sorted(best)]
