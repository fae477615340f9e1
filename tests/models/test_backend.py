"""The back end against transformers' own `generate`, on tiny models with random weights."""

from copy import deepcopy

import fakes
import pytest
import torch
import transformers as hf
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from moce import InputError, MoceError
from moce.documents.open import open_picture
from moce.models.backends.transformers import TransformersBackend
from moce.models.checkpoint import Checkpoint, LoraCheckpoint
from moce.pipelines.config import Config
from moce.reasoning.bloom.generated import grammar
from moce.reasoning.bloom.parse import parse_steps
from moce.schema.answer import LEVELS
from moce.schema.backend import Prompt
from moce.schema.runtime import Runtime

pytestmark = pytest.mark.weights

# Whole tiles: a random model would magnify the least difference between two ways of resizing.
PAGE, PHOTO = (image.resize((512, 512)) for image in (fakes.PAGE, fakes.PHOTO))

TEXT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TEXT |= {
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.5,
    "max_position_embeddings": 2048,
}
VISION = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def smolvlm(source):
    config = hf.AutoConfig.from_pretrained(source)
    config.text_config.update(TEXT)
    config.vision_config.update(VISION)
    return config, hf.AutoProcessor.from_pretrained(source, size={"longest_edge": 512})


def borrowed_tokenizer(source, **tokens):
    tokenizer = hf.AutoTokenizer.from_pretrained(source, extra_special_tokens=tokens)
    template = (
        "USER: {% for part in messages[0].content %}"
        "{{ part.text if part.type == 'text' else MARK }}{% endfor %}\nASSISTANT:"
    )
    return tokenizer, template


def llava(source):
    tokenizer, template = borrowed_tokenizer(source, image_token="<image>")
    config = hf.LlavaConfig(
        text_config=hf.LlamaConfig(**TEXT, vocab_size=len(tokenizer)),
        vision_config=hf.CLIPVisionConfig(**VISION, image_size=224, patch_size=32),
        image_token_index=tokenizer.image_token_id,
    )
    return config, hf.LlavaProcessor(
        hf.CLIPImageProcessor(),
        tokenizer,
        patch_size=32,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template=template.replace("MARK", "'<image>\\n'"),
    )


def qwen(source):
    marks = {"image_token": "<|image_pad|>", "video_token": "<|video_pad|>"}
    marks |= {"vision_start_token": "<|vision_start|>", "vision_end_token": "<|vision_end|>"}
    tokenizer, template = borrowed_tokenizer(source, **marks)
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
    config = hf.Qwen3VLConfig(
        text_config=TEXT | {"vocab_size": len(tokenizer), "rope_parameters": rope},
        vision_config={"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
        | {"out_hidden_size": 32, "deepstack_visual_indexes": [0]},
        **{f"{name}_id": tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    return config, hf.Qwen3VLProcessor(
        hf.Qwen2VLImageProcessor(patch_size=16),
        tokenizer,
        hf.Qwen3VLVideoProcessor(),
        chat_template=template.replace("MARK", "'<|vision_start|><|image_pad|><|vision_end|>'"),
    )


@pytest.fixture(scope="module", params=[smolvlm, llava, qwen])
def tiny(request, tmp_path_factory):
    torch.manual_seed(0)
    config, processor = request.param(Config().answerer.folder)
    model = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.float32).eval()
    folder = tmp_path_factory.mktemp("model")
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    runtime = Runtime(device="cpu", precision="float32")
    return TransformersBackend(Checkpoint(model=str(folder)), runtime), model, processor


def stock(model, processor, images, text):
    content = [
        *({"type": "image", "image": image} for image in images),
        {"type": "text", "text": text},
    ]
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    output = model.generate(**inputs, max_new_tokens=8, do_sample=False)
    return processor.decode(
        output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True
    ).strip()


def test_reused_prefixes_and_guesses_change_nothing(tiny):
    backend, model, processor = tiny
    for images, text in [([PHOTO], "What?"), ([PAGE, PHOTO], "Which?"), ([PHOTO], "Why is that?")]:
        expected = stock(model, processor, images, "Notes\n" + text)
        prompt = Prompt(tuple(map(open_picture, images)), text, context="Notes\n")
        for guess in ("", "a wrong guess", expected):
            assert backend.generate(prompt, max_tokens=8, guess=guess).text == expected


def test_special_tokens_in_text_stay_text(tiny):
    backend, _, processor = tiny
    backend.load()
    text = "a <image> <|image_pad|> <end_of_utterance> <row_1_col_1> b"
    tokens = backend.model.chat.text(text)
    assert not set(tokens) & set(processor.tokenizer.added_tokens_decoder)
    assert processor.decode(tokens) == text


def test_the_grammar_forces_order_and_real_ids_on_any_model(tiny):
    prompt = Prompt((open_picture(PHOTO),), "Reason.")
    reply = tiny[0].generate(prompt, max_tokens=400, grammar=grammar(LEVELS[3:], ["E1", "E12"]))
    steps = parse_steps(reply.text)
    assert [step.level for step in steps] == list(LEVELS[3:])
    assert all(step.cites and set(step.cites) <= {"E1", "E12"} for step in steps[:-1])


def test_too_long_a_prompt_is_refused_not_cut(tiny):
    with pytest.raises(InputError, match="takes 2048"):
        tiny[0].generate(Prompt((open_picture(PHOTO),), "word " * 3000), max_tokens=1)


def test_an_adapter_gives_what_peft_gives(tiny, tmp_path):
    backend, model, processor = tiny
    torch.manual_seed(1)
    config = LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, lora_alpha=64)
    adapted = get_peft_model(deepcopy(model), config)
    adapted.save_pretrained(tmp_path)
    expected = stock(adapted, processor, [PHOTO], "What?")
    assert expected != stock(model, processor, [PHOTO], "What?")
    checkpoint = LoraCheckpoint(model=backend._checkpoint.model, adapter=str(tmp_path))
    ours = TransformersBackend(checkpoint, backend._runtime)
    assert ours.generate(Prompt((open_picture(PHOTO),), "What?"), max_tokens=8).text == expected
    assert ours.identity != backend.identity

    weights = tmp_path / "adapter_model.safetensors"
    save_file({f"other.{name}": value for name, value in load_file(weights).items()}, weights)
    with pytest.raises(MoceError, match="does not fit"):
        TransformersBackend(checkpoint, backend._runtime).load()


def test_a_model_that_will_not_fit_is_refused_before_loading(tiny, monkeypatch):
    monkeypatch.setattr("moce.models.device.free_memory", lambda device: 1000)
    with pytest.raises(MoceError, match="choose a smaller model"):
        TransformersBackend(tiny[0]._checkpoint, tiny[0]._runtime).load()


def test_the_setting_chooses_the_engine_where_there_are_two(tiny):
    backend, model, _ = tiny
    prompt, replies = Prompt((open_picture(PHOTO),), "What?"), set()
    for engine in ("lean", "transformers"):
        chosen = TransformersBackend(
            backend._checkpoint, backend._runtime.model_copy(update={"engine": engine})
        )
        replies.add(chosen.generate(prompt, max_tokens=8).text)
        lean = engine == "lean" and model.config.model_type == "idefics3"
        assert chosen.engine == ("lean" if lean else "transformers")
        assert hasattr(chosen.model, "network") != lean
    assert len(replies) == 1
