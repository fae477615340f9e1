from fakes import PAGE, Model, objects, page, pipeline

from moce.documents.charts.parse import parse_table
from moce.evidence.records import Mask, Masks, RunLengths
from moce.experts.cache import ExpertCache

SEEN = [
    objects(("dog", (1, 2, 3, 4), 0.9)),
    objects(),
    page("a", "b"),
    page(),
    parse_table("x | y \n a | 1"),
    Masks((Mask((0, 0, 2, 2), (0, 0, 1, 1), RunLengths((2, 2), (0, 1, 3)), 0.9, (("red", 1.0),)),)),
]


def test_entries_come_back_whole_and_damaged_ones_not_at_all(tmp_path):
    cache = ExpertCache(tmp_path, 1)
    for key, observation in enumerate(SEEN):
        cache.put(str(key), observation)
    assert [cache.get(str(key)) for key in range(len(SEEN))] == SEEN
    for path in cache.folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"0.9", b"0.1"))
    assert cache.get("0") is None


def test_the_size_is_bounded_and_clearing_spares_other_files(tmp_path):
    cache = ExpertCache(tmp_path, 0.01)
    for key in range(50):
        cache.put(str(key), SEEN[0])
    assert 0 < cache.usage()[1] <= 10_000
    (other := cache.folder / "notes.txt").touch()
    cache.clear()
    assert list(cache.folder.iterdir()) == [other]


def test_the_key_holds_pixels_revision_precision_and_options():
    def runs(image=PAGE, identity="fake@1", **settings):
        settings = {"cache.enabled": True, "runtime.precision": "float32"} | settings
        reader = pipeline(Model(), settings=settings, ocr=page("Total", "5.00"))
        reader.experts["ocr"].identity = identity
        reader.answer(image, "What?")
        reader.answer(image, "And what else?")
        return reader.experts["ocr"].runs

    assert [runs(), runs(), runs(PAGE.copy())] == [1, 0, 0]
    assert runs(PAGE.resize((601, 800))) == 1
    assert runs(identity="fake@2") == 1
    assert runs(**{"runtime.precision": "bfloat16"}) == 1
    assert runs(**{"experts.ocr.threshold": 0.1}) == 1
    assert runs(**{"cache.enabled": False}) == 1
