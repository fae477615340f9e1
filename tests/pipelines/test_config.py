import pytest

from moce import InputError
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
    ],
)
def test_a_wrong_setting_lists_the_valid_ones(assignment, message):
    with pytest.raises(InputError, match=message):
        load_config(overrides=parse_assignments([assignment]))
