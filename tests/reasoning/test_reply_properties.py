"""Steps and letters are read back from however a model may dress them."""

from string import ascii_uppercase

from hypothesis import example, given
from hypothesis import strategies as st

from moce.reasoning.bloom.parse import citations, inert, parse_steps, without_citations
from moce.reasoning.replies import bare, read_letter, same_answer
from moce.schema.answer import LEVELS

IDS = st.integers(1, 30).map("E{}".format)
WORDS = st.sampled_from(["the", "list", "final", "is", "2.5", "(a)", "E1", "[x]", "*", "b:"])
BODIES = st.lists(WORDS | IDS.map("[{}]".format), max_size=8).map(lambda w: " ".join(["so", *w]))
HEADERS = st.sampled_from(
    ["{}: ", "**{}:** ", "**{}**: ", "### {}\n", "3. [{}] ", "- {} - ", "Step 2: {}: ", "> _{}_: "]
)
PIECES = ["\n", "\r", "FINAL", "LIST", ":", " ", "[E1]", "(E2)", "E3", ".", ",", "[", "]", "(", ")"]
NOISE = st.lists(st.sampled_from(PIECES)).map("".join)
OPTIONS = st.lists(
    st.from_regex(r"[a-z]{3,6}( [a-z]{3,6})?|[1-9]\d{1,2}(\.\d)?", fullmatch=True),
    min_size=2,
    max_size=10,
    unique=True,
)
NAMING = st.sampled_from(
    ["{}", "({})", "{}.", "**{}**", "Answer: {}", "FINAL: {}", "The answer is {}.", "{}) {option}",
     "{}. {option}", "{option}", "It must be option {}.", "Answer:\n[{}]", "Option {} is correct"]
)  # fmt: skip


@given(
    st.lists(st.tuples(st.sampled_from(LEVELS), BODIES), max_size=7),
    HEADERS,
    st.sampled_from([str.upper, str.title]),
    st.sampled_from(["\n", "\n\n", "\r\n"]),
)
def test_steps_read_back(steps, header, case, end):
    text = "".join(header.format(case(level)) + body + "\n" for level, body in steps)
    read = parse_steps(text.replace("\n", end))
    assert [(step.level, step.text) for step in read] == steps
    for step in read:
        cited = (word[1:-1] for word in step.text.split() if word.startswith("[E"))
        assert step.cites == list(dict.fromkeys(cited))


@given(NOISE | BODIES, st.frozensets(st.sampled_from(["E1", "E2", "E3"])))
@example("[E3 [E1]]", frozenset())
def test_only_the_citations_to_keep_are_left(text, keep):
    assert citations(without_citations(text, keep)) == [c for c in citations(text) if c in keep]


@given(NOISE, NOISE)
def test_inert_text_adds_nothing_to_a_trace(a, b):
    steps = parse_steps(f'LIST: "{inert(a)}" [E9]. {inert(b)}\nFINAL: {inert(b)}')
    assert [(step.level, step.cites) for step in steps] == [("LIST", ["E9"]), ("FINAL", [])]


@given(OPTIONS, NAMING, st.data())
def test_a_named_option_reads_back(options, naming, data):
    at = data.draw(st.integers(0, len(options) - 1))
    reply = naming.format(ascii_uppercase[at], option=options[at])
    assert read_letter(reply, options) == ascii_uppercase[at]


@given(OPTIONS, st.sampled_from(["{} or {}", "({}) and ({})", "The answer is {}/{}"]), st.data())
def test_two_letters_are_no_answer(options, wording, data):
    a, b, *_ = data.draw(st.permutations(ascii_uppercase[: len(options)]))
    assert read_letter(wording.format(a, b), options) is None


@given(OPTIONS, NAMING)
def test_a_letter_beyond_the_options_is_no_answer(options, naming):
    assert read_letter(naming.format(ascii_uppercase[len(options)], option="?"), options) is None


@given(st.integers(-(10**9), 10**9), st.sampled_from(["{}.", "Answer: {} [E2].", '"{}"', "{:,}"]))
def test_a_number_survives_its_dress(number, dress):
    reply = bare(dress.format(number))
    assert same_answer(reply, str(number))
    assert not same_answer(reply, str(number + 1))
