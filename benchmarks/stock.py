"""The peer: the least that answers a question with transformers, in bfloat16.

python benchmarks/stock.py IMAGE QUESTION
"""

import sys
from typing import Any

from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
SHORT = "Answer the question using a single word or phrase."


class Stock:
    def __init__(self, model: Any = MODEL, device: Any = "cpu", dtype: Any = "bfloat16") -> None:
        self.processor = AutoProcessor.from_pretrained(model, local_files_only=True)
        self.model = AutoModelForImageTextToText.from_pretrained(
            model, dtype=dtype, local_files_only=True
        ).to(device)

    def inputs(self, image: Any, text: str, *, tiles: bool = True) -> Any:
        content = [{"type": "image"}, {"type": "text", "text": text}]
        prompt = self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        pixels = Image.open(image).convert("RGB")
        inputs = self.processor(pixels, prompt, do_image_splitting=tiles, return_tensors="pt")
        return inputs.to(self.model.device)

    def answer(self, image: Any, question: str, *, tiles: bool = True) -> str:
        inputs = self.inputs(image, f"{question}\n{SHORT}", tiles=tiles)
        output = self.model.generate(**inputs, max_new_tokens=64, do_sample=False)
        return self.processor.decode(output[0, inputs.input_ids.shape[1] :], True)


if __name__ == "__main__":
    print(Stock().answer(*sys.argv[1:]))
