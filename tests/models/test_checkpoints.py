"""`detr` and `sam` on other architectures, as tiny models with random weights."""

import pytest
import torch
import transformers as hf
from fakes import PHOTO

from moce.experts.detr import Detr, DetrOptions
from moce.experts.sam import Sam, SamOptions
from moce.models.lean.sam import speed_up_attention
from moce.schema.expert import Request
from moce.schema.runtime import Runtime

CPU = Runtime(device="cpu", precision="float32")
LABELS = {"id2label": {0: "bolt", 1: "nut"}}
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
SAM_VISION = SMALL | {"global_attn_indexes": [1], "mlp_dim": 32}


def resnet(*stages):
    return hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 32, 64], depths=[1] * 4, out_indices=list(stages)
    )


def yolos():
    config = hf.YolosConfig(**SMALL, **LABELS, intermediate_size=32, num_detection_tokens=5)
    return config, hf.YolosImageProcessor()


def conditional_detr():
    layers = {"encoder_layers": 1, "decoder_layers": 1, "num_queries": 5}
    config = hf.ConditionalDetrConfig(backbone_config=resnet(4), **layers, **LABELS)
    return config, hf.ConditionalDetrImageProcessor()


def rt_detr():
    layers = {"decoder_layers": 1, "num_queries": 5, "encoder_in_channels": [16, 32, 64]}
    config = hf.RTDetrConfig(backbone_config=resnet(2, 3, 4), **layers, **LABELS)
    return config, hf.RTDetrImageProcessor(size={"height": 128, "width": 128})


def saved(auto, config, processor, folder):
    torch.manual_seed(0)
    model = auto.from_config(config).eval()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model


@pytest.mark.parametrize("build", [yolos, conditional_detr, rt_detr])
def test_a_detector_finds_what_its_own_processor_reports(build, tmp_path):
    config, processor = build()
    model = saved(hf.AutoModelForObjectDetection, config, processor, tmp_path)
    expert = Detr(DetrOptions(model=str(tmp_path), threshold=0.001, side=min(PHOTO.size)), CPU)
    best = expert.run(PHOTO, Request()).items[0]
    with torch.no_grad():
        output = model(**processor(PHOTO, do_resize=build is rt_detr, return_tensors="pt"))
    (found,) = processor.post_process_object_detection(output, 0, [PHOTO.size[::-1]])
    frame = torch.tensor(PHOTO.size * 2)
    near = (found["boxes"].clamp(0 * frame, frame) - torch.tensor(best.box)).abs().amax(1) <= 1
    assert expert.card.classes == ("bolt", "nut")
    assert best.score == pytest.approx(float(found["scores"].max()), abs=0.001)
    assert best.label in [config.id2label[int(label)] for label in found["labels"][near]]


def sam_hq():
    config = hf.SamHQConfig(vision_config=SAM_VISION, mask_decoder_config={"vit_dim": 32})
    return config, hf.SamHQProcessor(hf.SamImageProcessor())


def sam2():
    backbone = {"hidden_size": 8, "embed_dim_per_stage": [8, 16, 32, 64]}
    backbone |= {"blocks_per_stage": [1, 2, 2, 2], "global_attention_blocks": []}
    vision = {
        "backbone_config": hf.Sam2HieraDetConfig(**backbone),
        "backbone_channel_list": [64, 32, 16, 8],
    }
    return hf.Sam2Config(vision_config=vision), hf.Sam2Processor(hf.Sam2ImageProcessor())


@pytest.mark.parametrize("build", [sam_hq, sam2])
def test_a_segmenter_outlines_in_the_frame_of_the_image(build, tmp_path):
    saved(hf.AutoModelForMaskGeneration, *build(), tmp_path)
    box = (20, 30, 200, 150)
    (mask,) = Sam(SamOptions(model=str(tmp_path)), CPU).run(PHOTO, Request((box,))).items
    assert mask.prompt == box
    assert sum(mask.runs.counts) == PHOTO.width * PHOTO.height


@torch.no_grad()
def test_sams_attention_by_bands_gives_the_same_embeddings():
    torch.manual_seed(0)
    model = hf.SamModel(hf.SamConfig(vision_config=SAM_VISION | {"image_size": 320})).eval()
    for weight in model.vision_encoder.parameters():
        weight.normal_(std=0.3)
    pixels = torch.randn(1, 3, 320, 320)
    expected = model.get_image_embeddings(pixels)
    speed_up_attention(model)
    torch.testing.assert_close(model.get_image_embeddings(pixels), expected, atol=1e-4, rtol=0)
