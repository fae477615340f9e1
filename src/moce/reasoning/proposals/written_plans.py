"""A plan that a model writes as JSON. It names declared operators, and is ranked like any other."""

from dataclasses import replace
from typing import Any

from moce.reasoning.bloom.parse import inert
from moce.reasoning.language.quantities import Form
from moce.reasoning.operators import OPERATORS
from moce.reasoning.operators.operands import Datum
from moce.reasoning.planner.nodes import Node
from moce.reasoning.planner.search import Search
from moce.reasoning.planner.wording import answer_of
from moce.reasoning.structured import Malformed, ask_json, one_of, record, several
from moce.schema.backend import Backend, Prompt

_MOST_STEPS = 6
_MOST_ARGUMENTS = 4


def write_plan(
    backend: Backend,
    view: Prompt,
    max_tokens: int,
    question: str,
    warnings: list[str],
    search: Search,
) -> Node | None:
    """Adds it to the search. No plan is a fair reply, and one that cannot run is a warning."""
    known = {f"L{n}": node for n, node in enumerate((n for n in search.nodes if n.leaf), 1)}
    places = [*known, *(f"S{n}" for n in range(1, _MOST_STEPS))]
    step = record(op=one_of(*OPERATORS), of=several(one_of(*places), 1, _MOST_ARGUMENTS))
    prompt = replace(view, context="", text=_instructions(question, known))
    try:
        steps = ask_json(backend, prompt, record(steps=several(step, 0, _MOST_STEPS)), max_tokens)
        return _run(search, steps["steps"], known)
    except Malformed as error:
        warnings.append(f"the model's plan {error}, and was left out")
        return None


def _instructions(question: str, leaves: dict[str, Node]) -> str:
    def shown(node: Node) -> str:
        assert node.leaf is not None
        value = f" = {answer_of(node.value, Form())}" if isinstance(node.value, Datum) else ""
        return inert(f"({node.leaf.kind}) {node.leaf.words}{value}")

    return "\n".join(
        [
            "The page offers these rows, columns and values:",
            *(f"{name}: {shown(node)}" for name, node in leaves.items()),
            "These operations take them, or the results of earlier steps:",
            *(f"{name}: {operator.wording}" for name, operator in OPERATORS.items()),
            f"Question: {question}",
            'Write a plan that works out the answer, as {"steps": [{"op": "lookup", "of": ["L1", '
            '"L2"]}]}. {0} is the first argument, and rows come before columns. S1 is the result '
            "of the first step, and the last step gives the answer. "
            "If no plan fits, give no steps.",
        ]
    )


def _run(search: Search, steps: list[Any], known: dict[str, Node]) -> Node | None:
    node = None
    for number, step in enumerate(steps, 1):
        if not known.keys() >= set(step["of"]):
            raise Malformed("refers to a step that comes later")
        if (
            node := search.apply(OPERATORS[step["op"]], [known[name] for name in step["of"]])
        ) is None:
            raise Malformed(f'cannot run its step "{step["op"]}"')
        known[f"S{number}"] = node
    if node and node not in search.answers:
        raise Malformed("gives no answer to this question")
    return node
