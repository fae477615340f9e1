"""Checkpoints of the real architectures, with few and random weights."""

import torch
import transformers as hf

from moce.models.checkpoint import Checkpoint
from moce.pipelines.config import load_config

LAYER = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def folder_of(expert):
    return load_config(overrides={"router.experts": expert}).experts[expert].folder


def save(folder, build, config, processor):
    torch.manual_seed(0)
    build(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def got_ocr(folder):
    marks = ["<imgpad>", "<img>", "</img>", "<|im_start|>", "<|im_end|>"]
    source = Checkpoint(model="HuggingFaceTB/SmolVLM-256M-Instruct").folder
    tokenizer = hf.AutoTokenizer.from_pretrained(source)
    tokenizer.add_tokens(marks, special_tokens=True)
    config = hf.GotOcr2Config(
        text_config=LAYER
        | {"model_type": "qwen2", "num_key_value_heads": 2, "vocab_size": len(tokenizer)},
        vision_config={"hidden_size": 16, "mlp_dim": 16, "num_hidden_layers": 1}
        | {"num_attention_heads": 2, "output_channels": 8, "global_attn_indexes": []},
        image_token_index=tokenizer.convert_tokens_to_ids(marks[0]),
    )
    images = hf.GotOcr2ImageProcessor(size={"height": 1024, "width": 1024})
    return save(
        folder, hf.GotOcr2ForConditionalGeneration, config, hf.GotOcr2Processor(images, tokenizer)
    )


def owlv2(folder):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder_of("owl"))
    config = hf.Owlv2Config(
        text_config=LAYER,
        vision_config=LAYER | {"image_size": 64, "patch_size": 16},
        projection_dim=32,
    )

    def build(config):
        """Every patch then finds something, in a box that is the patch itself."""
        model = hf.Owlv2ForObjectDetection(config).requires_grad_(False)
        for layer in (
            model.box_head.dense2,
            model.class_head.logit_shift,
            model.class_head.logit_scale,
        ):
            layer.weight.zero_()
            layer.bias.zero_()
        return model

    images = hf.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    return save(folder, build, config, hf.Owlv2Processor(images, tokenizer))


def pix2struct(folder, *, is_vqa):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder_of("deplot"))
    shape = {"hidden_size": 32, "d_kv": 16, "d_ff": 32}
    config = hf.Pix2StructConfig(
        text_config=shape | {"num_layers": 1, "num_heads": 2, "vocab_size": len(tokenizer)},
        vision_config=shape | {"num_hidden_layers": 1, "num_attention_heads": 2},
        is_vqa=is_vqa,
    )
    processor = hf.Pix2StructProcessor(hf.Pix2StructImageProcessor(is_vqa=is_vqa), tokenizer)
    return save(folder, hf.Pix2StructForConditionalGeneration, config, processor)


def sam(folder):
    vision = {"hidden_size": 16, "mlp_dim": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = hf.SamConfig(vision_config=vision | {"global_attn_indexes": []})
    return save(folder, hf.SamModel, config, hf.SamProcessor(hf.SamImageProcessor()))
