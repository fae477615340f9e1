import pytest

from moce import InputError, Pipeline
from moce.cogsense.training.recipe import load_recipe
from moce.pipelines.config import load_config, parse_assignments


def test_overrides_beat_the_file_which_beats_the_preset(tmp_path):
    file = tmp_path / "moce.toml"
    file.write_text(
        '\ufeffpreset = "large"\r\n[answerer]\r\nedge = 900\r\nmax_tokens = 9\r\n', "utf-8"
    )
    sets = ["answerer.max_tokens=7", "bloom.grammar = false", 'router.experts=["ocr", "detr"]']
    config = load_config(file=file, overrides=parse_assignments(sets))
    assert (config.answerer.edge, config.answerer.max_tokens) == (900, 7)
    assert (config.bloom.verbalizer, config.bloom.grammar) == ("generated", False)
    assert config.router.experts == ("ocr", "detr")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("preset=tiny", "small, large"),
        ("experts.detr.treshold=1", "model, revision, threshold"),
        ("experts.rcnn.model=x", "detr, sam, deplot, ocr"),
        ("router.experts=ocr,owls", "'owls'.*detr, sam"),
        ("mode=fast", "'full', 'experts' or 'bare'"),
        ("experts.detr.threshold=2", "less than 1"),
        ("mode", "key=value"),
        ("answerer.backend=llama", "back end 'llama'; valid here: transformers, vllm, openai"),
        ("answerer.backend=openai", "answerer.url has to be set"),
        ("answerer.url=http://localhost", "setting 'answerer.url'; valid here: model"),
        ("answerer=big", "answerer is 'big'"),
        ("writer.model=m", "a writer needs"),
        ("writer.edge=9", "setting 'writer.edge'"),
        ("experts=ocr", "list them in router.experts"),
        ("experts.owl=1", "experts.owl is '1'"),
        ("router.by=luck", "'rules' or 'model'"),
        ("bloom.operators=false", "needs bloom.verbalizer"),
    ],
)
def test_a_wrong_setting_lists_the_valid_ones(assignment, message):
    with pytest.raises(InputError, match=message):
        load_config(overrides=parse_assignments([assignment]))


@pytest.mark.parametrize(
    "url", ["localhost:80/secret", "http://me:secret@x/v1", "http://x?k=secret"]
)
def test_a_url_that_may_hold_a_key_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="a server's url") as raised:
        load_config(overrides={"answerer": {"backend": "openai", "model": "m", "url": url}})
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("value", "named"), [('\u00a0"bare"', "no-break space"), ("“bare”", "double quotation mark")]
)
def test_a_character_that_only_looks_right_is_named(tmp_path, value, named):
    (file := tmp_path / "moce.toml").write_text(f"# Pasted\nmode ={value}\n", "utf-8")
    with pytest.raises(InputError, match=f"line 2.*{named}"):
        load_config(file=file)


def test_a_recipes_extension_may_be_in_capitals(tmp_path):
    (file := tmp_path / "MINE.TOML").write_text("seed = 7")
    assert load_recipe(str(file)).seed == 7


def test_one_line_swaps_an_expert_and_only_that_costs_the_confidence(tmp_path):
    file = tmp_path / "moce.toml"
    file.write_text("experts.yolo.threshold = 0.3")
    assert Pipeline(config=file).calibrated
    file.write_text('router.experts = ["owl", "got-ocr"]')
    swapped = Pipeline(config=file)
    assert [type(one).__name__ for one in swapped.experts.values()] == ["Owl", "GotOcr"]
    assert swapped.other_experts == {"got-ocr"}
