"""Both stages on tiny models with random weights, against transformers' own forward pass."""

import json
import os
import subprocess
import sys
from copy import deepcopy
from functools import partial
from itertools import islice

import fakes
import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import load_file, save_file

from moce import InputError, Pipeline
from moce.cogsense import generators
from moce.cogsense.model.inference import sample
from moce.cogsense.model.model import lora_factors, lora_layers
from moce.cogsense.model.storage import EXTRAS, TrainingInfo, read_extras
from moce.cogsense.model.tokens import TokenTree
from moce.cogsense.sets import read_chains
from moce.cogsense.training import ablation, tiny
from moce.cogsense.training.gflownet import Scorer, gflownet_loss
from moce.cogsense.training.grpo import grpo_loss, rejection_loss
from moce.cogsense.training.loop import MicroBatch, model_input
from moce.cogsense.training.recipe import load_recipe
from moce.cogsense.training.stages import load_model, train
from moce.cogsense.training.supervised import (
    feature_statistics,
    lvip_tokens,
    reply_tokens,
    sft_loss,
)
from moce.models.checkpoint import Checkpoint
from moce.pipelines.config import Config
from moce.pipelines.inputs import open_inputs
from moce.reasoning.prompts import LETTER, question_text
from moce.schema.query import Query
from moce.schema.runtime import Runtime

CHAINS = list(islice(generators.generate(levels=[1], size=64), 20))
WORDS = CHAINS[0].replace(option_images=(), options=("red", "blue"), answers=("A",), facts=())
SMALL = {"edge": 64, "device": "cpu", "precision": "float32", "rl.max_tokens": 80, "rl.stride": 4}
SMALL |= {"rl.samples": 2, "rl.rate": 1e-3, "sft.rate": 1e-3}
SMALL |= {f"{s}.{k}": v for s in ("sft", "rl") for k, v in {"steps": 3, "batch": 4}.items()}


def recipe(model, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return load_recipe(None, SMALL | {"model": str(model)} | changes)


def model_of(settings):
    return load_model(settings, Runtime(device="cpu", precision="float32"), scorer=True)


def micro_batch(*chains):
    return MicroBatch(chains, [np.random.default_rng(n) for n in range(len(chains))], chains, 0)


def gradients(model, objective, *chains):
    model.zero_grad()
    objective(micro_batch(*chains))[0].backward()
    return {name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None}


def weights(folder):
    return load_file(folder / "model.safetensors") | load_file(folder / EXTRAS)


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    """The ablation's model, with DeepStack and several tokens an image, as the real one has."""
    folder = tmp_path_factory.mktemp("qwen")
    tiny.write_tiny(folder, CHAINS, 64, 0)
    config, processor = (
        hf.AutoConfig.from_pretrained(folder),
        hf.AutoProcessor.from_pretrained(folder),
    )
    config.vision_config.update({"depth": 2, "deepstack_visual_indexes": [0]})
    config.vision_config.spatial_merge_size = processor.image_processor.merge_size = 2
    model = hf.AutoModelForImageTextToText.from_config(config)
    model.generation_config.eos_token_id = processor.tokenizer.eos_token_id
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def smolvlm(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("smolvlm"), Config().answerer.folder
    config = hf.AutoConfig.from_pretrained(source)
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    config.text_config.update(small | {"num_attention_heads": 2, "num_key_value_heads": 1})
    config.vision_config.update(small | {"num_attention_heads": 2, "image_size": 64})
    config.scale_factor = 2
    hf.AutoModelForImageTextToText.from_config(config, dtype="float32").save_pretrained(folder)
    processor = hf.AutoProcessor.from_pretrained(source, max_image_size={"longest_edge": 64})
    processor.image_seq_len = 4
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(params=["qwen", pytest.param("smolvlm", marks=pytest.mark.weights)])
def family(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def supervised(qwen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sft") / "model"
    train("sft", recipe(qwen, sft__lora=0, sft__steps=30, sft__micro_batch=4), CHAINS, folder)
    return folder


@pytest.fixture(scope="module")
def reinforced(supervised, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rl") / "model"
    train("rl", recipe(supervised), CHAINS, folder)
    return folder


@torch.no_grad()
def reference_logits(model, chain, tokens):
    """After the prompt and after each token, from the whole model as transformers runs it."""
    vlm = model.vlm
    inputs = vlm.prepare(chain.pictures(), 64).pixels
    rest = torch.tensor([vlm.chat.text(model_input(chain).text) + vlm.chat.tail + list(tokens)])
    for key, more in (("input_ids", rest), ("attention_mask", rest * 0 + 1)):
        inputs[key] = torch.cat([inputs[key], more], 1)
    if "mm_token_type_ids" in inputs:
        inputs["mm_token_type_ids"] = torch.cat([inputs.mm_token_type_ids, rest * 0], 1)
    return vlm.network(**inputs).logits[0, -len(tokens) - 1 :]


def test_each_branch_of_a_tree_scores_as_it_would_alone(family):
    model = model_of(recipe(family))
    trees = list(map(TokenTree, model.examples([model_input(chain) for chain in CHAINS[:2]])))
    for chain, tree in zip(CHAINS, trees, strict=False):
        first = tree.root.extend([70, 71, 72])
        first.repeat_options(1)
        branches = [first, tree.root.extend([80]), first.extend([90, 91], cut=2)]
        ours = model.run(trees).log_probabilities(branches)
        for score, past, own in zip(ours, ([], [], [70, 71]), branches, strict=True):
            rows = reference_logits(model, chain, past + own.tokens).log_softmax(1)[len(past) :]
            assert score == pytest.approx(
                rows[range(len(own.tokens)), own.tokens].sum().item(), abs=1e-4
            )


def test_sampling_over_a_shared_prefix_draws_what_one_at_a_time_would(supervised):
    model = model_of(recipe(supervised))
    uniforms = np.random.default_rng(0).random((3, 4, 12))
    temperatures = np.tile([0, 0.5, 1, 1], (3, 1))
    drawn = sample(
        model, model.examples([model_input(c) for c in CHAINS[:3]]), temperatures, uniforms
    )
    assert len({len(tokens) for own in drawn for tokens in own}) > 2
    for row, column in np.ndindex(3, 4):
        tokens = drawn[row][column]
        logits = reference_logits(model, CHAINS[row], tokens)[:12]
        below = (logits / max(temperatures[row, column], 1e-6)).softmax(1).cumsum(1).numpy()
        expected = (below < uniforms[row, column, : len(below), None]).sum(1).tolist()
        assert expected[: len(tokens)] == tokens
        assert len(tokens) == 12 or expected[-1] in model.reply_format.ends


def test_an_image_is_encoded_once_and_its_target_is_the_mean_before_the_merger(qwen):
    model, calls = model_of(recipe(qwen)), []
    visual = model.vlm.network.model.visual
    visual.patch_embed.register_forward_hook(lambda *_: calls.append(1))
    for _ in range(3):
        (example,) = model.examples([model_input(CHAINS[0])])
    assert len(calls) == 1
    inputs = model.vlm.prepare(CHAINS[0].pictures()[2:3], 64).pixels
    expected = visual(inputs.pixel_values, inputs.image_grid_thw).last_hidden_state.mean(0)
    torch.testing.assert_close(example.features[2].pooled(1), expected)


def test_the_layout_target_keeps_each_patch_in_its_place(family):
    vision, blank = model_of(recipe(family)).vision, Image.new("RGB", (64, 64), "white")
    for row, column in [(0, 3), (1, 2), (3, 0)]:
        marked = blank.copy()
        marked.paste("red", (16 * column, 16 * row, 16 * column + 16, 16 * row + 16))
        before, after = (one.pooled(4).view(-1, 16) for one in vision.encode([blank, marked]))
        assert (after - before).norm(dim=0).argmax() == 4 * row + column


def test_replies_that_begin_alike_share_their_tokens(qwen):
    (example,) = model_of(recipe(qwen)).examples([model_input(CHAINS[0])])
    tree, rng = TokenTree(example), np.random.default_rng(0)
    replies = [tuple(rng.integers(2, size=rng.integers(6)).tolist()) for _ in range(30)]
    branches = list(map(tree.root.extend, replies))
    prefixes = {reply[: cut + 1] for reply in replies for cut in range(len(reply))}
    assert len(tree.tokens) == len(example.tokens) + len(prefixes)
    assert not set(tree.root.repeat_options().nodes[1:]) & {n for b in branches for n in b.nodes}
    visible = np.tri(len(tree.tokens), dtype=bool)
    tree.lay_out(np.zeros((3, len(tree.tokens)), int), visible)
    for branch in branches:
        seen = np.flatnonzero(visible[branch.nodes[-1]])[len(example.tokens) :]
        assert tuple(tree.tokens[at] for at in seen) == branch.tokens


@pytest.mark.parametrize(
    ("changes", "grid"),
    [({}, 4), ({"equations": "paper"}, 1), ({"sft.target": "mean"}, 1)],
)
def test_a_head_has_its_recipes_target_and_keeps_it(qwen, tmp_path, changes, grid):
    train("sft", recipe(qwen, sft__steps=1, **changes), CHAINS[:4], first := tmp_path / "first")
    train("sft", recipe(first, sft__steps=1), CHAINS[:4], second := tmp_path / "second")
    before, after = (model_of(recipe(folder)) for folder in (first, second))
    assert before.grid == after.grid == grid
    torch.testing.assert_close(after.lvip.state_dict(), before.lvip.state_dict(), atol=2e-3, rtol=0)


def test_a_head_can_read_the_state_that_gives_the_letter(family):
    model = model_of(recipe(family))
    model.info = TrainingInfo(reads="letter")
    tree = TokenTree(*model.examples([model_input(CHAINS[0])]))
    rationale, ending = reply_tokens(model, CHAINS[0])
    reply = tree.root.extend(rationale + ending)
    _, (node,) = lvip_tokens(model, reply, len(rationale), paper=False)
    following = model.vlm.chat.decode(reply.tokens[reply.nodes.index(node) :])
    assert following.lstrip(">") == f"{CHAINS[0].answer}</answer>"


@pytest.mark.parametrize(("equations", "reads"), [("repaired", "letter"), ("paper", "options")])
def test_a_new_heads_input_follows_the_equations(qwen, tmp_path, equations, reads):
    train("sft", recipe(qwen, equations=equations, sft__steps=1), CHAINS[:2], tmp_path)
    assert model_of(recipe(tmp_path)).info.reads == reads


@pytest.mark.parametrize("equations", ["repaired", "paper"])
def test_such_a_head_keeps_its_input_and_rewards_by_the_rationale(qwen, tmp_path, equations):
    short = partial(recipe, equations=equations, sft__steps=1)
    train("sft", short(qwen, sft__reads="letter"), CHAINS[:2], first := tmp_path / "first")
    train("sft", short(first), CHAINS[:2], second := tmp_path / "second")
    model = model_of(short(second))
    examples = model.examples([model_input(CHAINS[0])])
    (rewards,) = Scorer(model, short(second), 1.0)(CHAINS[:1], examples, [[[70], [80]]])
    assert model.info.reads == "letter" and rewards[0].imagery[-1] != rewards[1].imagery[-1]


def test_the_shuffled_target_changes_only_the_heads_loss(supervised):
    model, batch = model_of(recipe(supervised)), partial(micro_batch, *CHAINS[:8])
    own, other = (sft_loss(model, 1, batch(), shuffled=flag)[1] for flag in (False, True))
    assert own["text"] == other["text"] and own["lvip"] != other["lvip"]


@pytest.mark.parametrize("equations", ["repaired", "paper"])
def test_the_gflownet_learns_from_items_that_have_only_an_answer(supervised, equations):
    settings = recipe(supervised, equations=equations, rl__gamma=0, rl__max_tokens=8)
    model, bare = model_of(settings), CHAINS[0].replace(rationale="")
    model.add_adapter(4)
    objective = partial(gflownet_loss, Scorer(model, settings, 1.0))
    assert any(value.any() for value in gradients(model, objective, bare).values())
    assert objective(micro_batch(bare))[1].get("accepted") == (1 if equations == "paper" else None)


def test_features_that_the_cache_cannot_hold_are_still_returned(qwen):
    cached, uncached = (model_of(recipe(qwen, cache_megabytes=n)).vision for n in (100, 0))
    for _ in range(2):
        ours, expected = (vision.encode(CHAINS[0].panels * 2) for vision in (uncached, cached))
        torch.testing.assert_close([f.patches for f in ours], [f.patches for f in expected])


def test_trained_tensors_keep_the_names_in_stored_optimizer_states(qwen):
    roots = {name.partition(".")[0] for name in model_of(recipe(qwen)).state_dict()}
    assert roots == {"language", "projectors", "words", "lvip"}


@pytest.mark.parametrize("equations", ["repaired", "paper"])
def test_lvip_adds_to_plain_sft_only_where_options_are_images(qwen, equations):
    model = model_of(recipe(qwen)).requires_grad_()
    model.info = TrainingInfo(equations=equations)
    plain, joint = (partial(sft_loss, model, beta) for beta in (0, 0.1))
    reply = [t for part in reply_tokens(model, CHAINS[0]) for t in part]
    expected = torch.nn.functional.cross_entropy(
        reference_logits(model, CHAINS[0], reply)[:-1],
        torch.tensor(reply),
        reduction="sum" if equations == "paper" else "mean",
    )
    assert plain(micro_batch(CHAINS[0]))[0].item() == pytest.approx(expected.item(), rel=1e-5)
    assert gradients(model, joint, CHAINS[0])["lvip.0.weight"].any()
    without, with_words = gradients(model, plain, WORDS), gradients(model, joint, WORDS)
    assert not with_words["lvip.0.weight"].any()
    torch.testing.assert_close({name: with_words[name] for name in without}, without)


def test_training_reads_what_the_answerer_is_asked_and_writes_the_chains_reply(qwen):
    model = model_of(recipe(qwen))
    for chain in (CHAINS[0], WORDS):
        given = open_inputs(chain.image, chain.question, chain.options, chain.option_images)
        query = Query(given.pictures, given.question, given.options, given.option_pictures)
        assert question_text(query, prose=False) == f"{chain.text}\n{LETTER}"
        rationale, ending = reply_tokens(model, chain)
        assert model.vlm.chat.decode(rationale + ending) == chain.reply


@pytest.mark.parametrize(("edge", "count"), [(64, 240), (512, 30), (2048, 30)])
def test_fewer_large_images_are_measured_before_training(qwen, monkeypatch, edge, count):
    model, encoded = model_of(recipe(qwen, edge=edge)), []
    encode = model.vision.encode
    monkeypatch.setattr(
        model.vision, "encode", lambda panels: encoded.extend(panels) or encode(panels)
    )
    assert feature_statistics(model, CHAINS * 3)[1] > 0
    assert len(encoded) == count


def test_shuffled_options_move_label_and_target_together(qwen):
    chain, model = CHAINS[0], model_of(recipe(qwen))
    letter = chain.letters[::-1][chain.letters.index(chain.answer)]
    turned = chain.replace(option_images=chain.option_images[::-1], answers=(letter,))
    before, after = model.examples([model_input(chain), model_input(turned)])
    assert chain.target != turned.target
    assert torch.equal(
        before.features[chain.target].pooled(4), after.features[turned.target].pooled(4)
    )


@pytest.mark.parametrize(("equations", "depends"), [("paper", False), ("repaired", True)])
def test_the_lvip_reward_depends_on_the_rationale_only_when_repaired(
    supervised, equations, depends
):
    model, found = model_of(recipe(supervised)), []
    model.info = model.info.model_copy(update={"reads": "options"})
    model.add_adapter(4)
    for gamma in (1, 3):
        settings = recipe(supervised, equations=equations, rl__gamma=gamma, rl__delta=1e-300)
        scorer = Scorer(model, settings, 0.01)
        found.append(gradients(model, partial(gflownet_loss, scorer), CHAINS[0]))
    (rewards,) = scorer(CHAINS[:1], model.examples([model_input(CHAINS[0])]), [[[70, 71], [80]]])
    first, second = (float(reward.imagery[-1]) for reward in rewards)
    assert first < 0 and (first != pytest.approx(second, rel=1e-5)) == depends
    flat = [torch.cat([value.flatten() for value in own.values()]) for own in found]
    assert ((flat[0] - flat[1]).norm() > 1e-3 * flat[0].norm()) == depends


def test_rewards_are_the_frozen_scorers_at_every_anchor_whatever_the_policy_learns(supervised):
    settings = recipe(supervised)
    frozen, model = model_of(settings), model_of(settings)
    model.add_adapter(4)
    chain, reply_format = CHAINS[1], model.reply_format
    (line_break,) = model.vlm.chat.text("\n")
    tokens = [70, 71, 72, line_break, 73, 74, line_break, 75]
    scorer = Scorer(model, settings, 1.0)
    score = partial(scorer, [chain], model.examples([model_input(chain)]), [[tokens]])
    before, head = score()[0][0], deepcopy(model.lvip.state_dict())
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 0.05)
    gradients(model, partial(gflownet_loss, scorer), chain)
    optimizer.step()
    assert not torch.allclose(
        reference_logits(model, chain, []), reference_logits(frozen, chain, [])
    )
    torch.testing.assert_close(vars(score()[0][0]), vars(before))
    torch.testing.assert_close(model.lvip.state_dict(), head)

    assert before.anchors == [3, 6, 8]
    tag = reply_format.tag(chain.answer)
    for cut, answer, prior in zip(before.anchors, before.answer, before.prior, strict=True):
        rows = reference_logits(
            frozen, chain, [*tokens[:cut], reply_format.terminator, *tag]
        ).log_softmax(1)
        said = rows[range(cut), tokens[:cut]].sum() + rows[cut, reply_format.ends].logsumexp(0)
        assert answer == pytest.approx(rows[cut + 1 :][range(len(tag)), tag].sum().item(), abs=1e-3)
        assert prior == pytest.approx(said.item(), abs=1e-3)


@pytest.mark.parametrize("objective", [grpo_loss, rejection_loss])
def test_the_baselines_raise_the_share_of_right_letters(supervised, objective):
    settings = recipe(supervised, rl__samples=16, rl__max_tokens=12)
    model = model_of(settings)
    model.add_adapter(4)
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 0.01)
    right = []
    for step in range(20):
        own = MicroBatch(CHAINS[:1], [np.random.default_rng(step)], CHAINS[:1], step)
        loss, metrics = objective(model, settings.rl, own)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        right.append(metrics["right"])
    assert right[0] < 0.6 and np.mean(right[-3:]) > 0.9


class Killed(Exception):
    pass


@pytest.mark.parametrize(("stage", "model"), [("sft", "tiny"), ("sft", None), ("rl", None)])
def test_a_run_that_was_cut_off_resumes_to_the_same_weights(supervised, tmp_path, stage, model):
    settings = recipe(model or supervised, **{f"{stage}__save_every": 1, f"{stage}__steps": 4})
    train(stage, settings, CHAINS, tmp_path / "whole")
    steps = []

    def die(done, total, metrics):
        steps.append(done)
        if steps == [1, 2, 3]:
            raise Killed

    with pytest.raises(Killed):
        train(stage, settings, CHAINS, cut := tmp_path / "cut", die)
    assert [path.name for path in cut.glob("step-*")] == ["step-2"]
    hf.AutoModelForImageTextToText.from_pretrained(cut / "step-2")
    with pytest.raises(InputError, match="another set of chains"):
        train(stage, settings, CHAINS[1:], cut)
    for _ in range(2):
        train(stage, settings, CHAINS, cut, die)
    assert steps == [1, 2, 3, 3, 4]
    torch.testing.assert_close(weights(cut), weights(tmp_path / "whole"), atol=0, rtol=0)
    assert list(cut.glob("logs/events*")) and not list(cut.glob("step-*"))


def test_a_run_that_began_before_there_was_a_choice_resumes_with_the_mean_target(qwen, tmp_path):
    def die(done, total, metrics):
        if done == 2:
            raise Killed

    with pytest.raises(Killed):
        train("sft", recipe(qwen, sft__save_every=1, sft__target="mean"), CHAINS, tmp_path, die)
    record = json.loads((path := tmp_path / "training.json").read_text())
    del record["sft.target"], record["sft.projector_share"]
    path.write_text(json.dumps(record | {"version": 1}))
    train("sft", recipe(qwen), CHAINS, tmp_path)
    assert model_of(recipe(tmp_path)).grid == 1


def assert_same_change(first, second, start):
    """Adam turns rounding in a gradient near zero into a whole step, so compare all at once."""
    one, two, origin = weights(first), weights(second), weights(start)
    apart, moved = (
        torch.cat([(one[name] - other[name]).flatten() for name in origin]).norm()
        for other in (two, origin)
    )
    assert apart < 0.01 * moved


@pytest.mark.parametrize(
    ("stage", "changes"),
    [
        ("sft", {}),
        ("sft", {"sft.lora": 0, "sft.fsdp": True, "recompute": True}),
        # At a high rate, the rounding in one update can change a token that the next one samples.
        ("rl", {"rl.rate": 1e-5}),
    ],
    ids=["LoRA", "FSDP", "RL"],
)
def test_two_processes_make_the_same_updates_as_one(supervised, tmp_path, stage, changes):
    generators.write(iter([WORDS, *CHAINS]), 8, tmp_path / "set")
    alone = changes | {f"{stage}.micro_batch": 4, "recompute": False}
    chains = list(read_chains(tmp_path / "set"))
    train(stage, recipe(supervised, **alone), chains, tmp_path / "one")
    settings = SMALL | changes | {f"{stage}.save_every": 2}
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["-m", "moce", "cogsense", stage, tmp_path / "set", "-o", tmp_path / "two"]
    command += ["--model", supervised, *(f"--set={k}={v}" for k, v in settings.items())]
    subprocess.run([*launch, *command], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert_same_change(tmp_path / "one", tmp_path / "two", supervised)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_lora_is_merged_into_a_checkpoint_that_transformers_loads(family, tmp_path, precision):
    losses = []
    settings = recipe(family, precision=precision, sft__steps=12, sft__batch=1, sft__rate=3e-3)
    train("sft", settings, CHAINS[:1], out := tmp_path / "out", lambda *a: losses.append(a[2]))
    _, report = hf.AutoModelForImageTextToText.from_pretrained(out, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    index = json.loads((out / "model.safetensors.index.json").read_text())
    assert set(index["weight_map"].values()) == {"model.safetensors"}
    _, metrics = sft_loss(model_of(recipe(out)), 0, micro_batch(CHAINS[0]))
    assert metrics["text"] == pytest.approx(losses[-1]["text"], abs=0.05)
    assert metrics["text"] < losses[0]["text"] - 0.1


def test_the_scorer_comes_back_out_of_a_merged_policy(supervised, reinforced):
    expected = reference_logits(model_of(recipe(supervised)), CHAINS[0], [70])
    model = model_of(recipe(reinforced))
    assert all(lora_factors(layer)[1].any() for layer in lora_layers(model.language).values())
    assert not torch.allclose(reference_logits(model, CHAINS[0], [70]), expected, atol=1e-3)
    with model.as_scorer():
        torch.testing.assert_close(
            reference_logits(model, CHAINS[0], [70]), expected, atol=1e-4, rtol=0
        )


def test_what_cannot_be_trained_is_refused_and_leaves_nothing(qwen, supervised, tmp_path):
    reply_format = model_of(recipe(qwen)).reply_format
    longest = max(len(reply_format.rationale(chain.rationale)) for chain in CHAINS[:5])
    for settings, chains, message in [
        (recipe(qwen), CHAINS, "has no LVIP head"),
        (recipe(supervised, equations="paper"), CHAINS, "trained with equations=repaired"),
        (recipe(supervised, rl__max_tokens=2), CHAINS[:5], f"rl.max_tokens to {longest}$"),
        (recipe(supervised), [WORDS.replace(options=())], "has no options"),
    ]:
        with pytest.raises(InputError, match=message):
            train("rl", settings, chains, tmp_path / "out")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="not empty"):
        train("sft", recipe(qwen), CHAINS, qwen)


def test_a_stage_and_an_ablation_never_share_a_folder(qwen, supervised, tmp_path):
    settings = recipe(qwen, ablation__train=2, ablation__test=2)
    with pytest.raises(InputError, match="another stage"):
        ablation.ablate(settings, supervised, ["base"])
    ablation.ablate(settings, tmp_path, ["base"])
    with pytest.raises(InputError, match="another stage"):
        train("sft", settings, CHAINS, tmp_path)


@pytest.mark.parametrize("name", ["training.json", "results.jsonl", "cogsense.json", "own.toml"])
def test_what_a_later_release_stored_is_refused(tmp_path, name):
    (tmp_path / "training.json").write_text('{"version": 1}')
    file = tmp_path / name
    file.write_text("version = 3\nnew = 0" if name == "own.toml" else '{"version": 3, "new": 0}')
    read = {"cogsense.json": lambda: model_of(recipe(tmp_path))}
    read["own.toml"] = partial(load_recipe, str(file))
    with pytest.raises(InputError, match="version 3; upgrade"):
        read.get(name, partial(ablation.ablate, recipe("tiny"), tmp_path))()


def ask(model, chain, **settings):
    own = {"answerer.model": str(model), "answerer.max_tokens": 16, "mode": "bare"}
    pipeline = Pipeline("cogsense", overrides=own | {"runtime.precision": "float32"} | settings)
    asked = partial(pipeline.trace, chain.image, chain.question, option_images=chain.option_images)
    return pipeline, asked


@pytest.mark.weights
@pytest.mark.parametrize("equations", ["repaired", "paper"])
def test_the_answerer_reasons_and_gives_a_letter(reinforced, equations):
    pipeline, asked = ask(reinforced, CHAINS[0], **{"answerer.equations": equations})
    (answer, trace), (again, same) = asked(), asked()
    assert answer.answer in CHAINS[0].letters and trace.rationale
    _, hurried = ask(reinforced, CHAINS[0], **{"answerer.max_tokens": 1, "answerer.samples": 1})
    assert "was cut" in hurried()[0].warnings[0]
    assert (again.answer, same.rationale) == (answer.answer, trace.rationale)
    assert 5 < trace.generated_tokens <= 5 * 17
    assert pipeline.answer(CHAINS[0].image, "What is it?").support == "unsupported"


@pytest.mark.weights
def test_the_released_layout_loads_with_its_head(qwen, tmp_path):
    model = hf.AutoModelForImageTextToText.from_pretrained(qwen)
    model.config.update({"nfp_head": True, "nfp_mse_loss_weight": 0.1})
    model.save_pretrained(tmp_path)
    hf.AutoProcessor.from_pretrained(qwen).save_pretrained(tmp_path)
    shapes = {"0.weight": (96, 96), "0.bias": (96,), "2.weight": (48, 96), "2.bias": (48,)}
    head = {name: torch.randn(shape) for name, shape in shapes.items()}
    named = {f"model.nfp_head.{name}": value for name, value in head.items()}
    save_file(load_file(path := tmp_path / "model.safetensors") | named, tmp_path / "both")
    (tmp_path / "both").replace(path)
    pipeline, asked = ask(tmp_path, CHAINS[0])
    assert asked()[0].answer in CHAINS[0].letters
    torch.testing.assert_close(dict(pipeline.backend.cogsense_model.lvip.state_dict()), head)
    assert read_extras(Checkpoint(model=str(tmp_path)))[1] == {}


def test_the_ablation_writes_six_rows_on_unseen_puzzles_and_resumes(tmp_path):
    quick = {"ablation.train": 30, "ablation.test": 10, "sft.steps": 2, "rl.steps": 1}
    settings = load_recipe("tiny", quick | {"rl.batch": 2, "rl.max_tokens": 64})
    chains, _, test = ablation.puzzles(settings)
    assert not {p.groups for p in chains} & {p.groups for p in test}
    (first,) = ablation.ablate(settings, tmp_path, ["sft+lvip"])
    rows = ablation.ablate(settings, tmp_path)
    assert rows == [json.loads(x) for x in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [row["variant"] for row in rows] == list(settings.ablation.variants) and rows[2] == first
    assert [row["lvip_nearest"] is not None for row in rows] == [0, 0, 1, 0, 1, 1]
    assert (tmp_path / "results.png").stat().st_size
    assert load_recipe("8b").sft.fsdp


@pytest.mark.weights
def test_the_answerer_is_shown_the_bloom_draft(supervised, monkeypatch, embedder):
    backend, prompts = ask(supervised, CHAINS[0])[0].backend, []
    examples = backend.cogsense_model.examples
    monkeypatch.setattr(
        backend.cogsense_model, "examples", lambda x: prompts.extend(x) or examples(x)
    )
    settings = {"answerer.max_tokens": 16, "answerer.ask": "always"}
    monkeypatch.setattr(backend, "score", fakes.Model(genre="Document").score)
    asker = fakes.pipeline(backend, embedder, settings=settings, ocr=fakes.page("Vases: 2"))
    for options in (["2", "3"], ["3", "2"]):
        asker.answer(fakes.PAGE, "What is the number of vases?", options=options)
    assert any("HYPOTHESIZE: " in prompt.text for prompt in prompts)
