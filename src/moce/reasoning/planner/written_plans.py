"""A plan that a model writes as JSON. It names operators, and is checked like any other plan."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from moce.evidence.records import Detection, TextLine
from moce.evidence.scene import Scene
from moce.evidence.store import EvidenceStore
from moce.evidence.verbalize import LIKELY
from moce.reasoning.language import nouns
from moce.reasoning.language.question import Question
from moce.reasoning.operators import Plan, PlanRunner
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.coverage import Links
from moce.reasoning.planner.object_plans import link_nouns
from moce.reasoning.planner.table_coverage import table_links
from moce.reasoning.planner.table_plans import FITTING
from moce.reasoning.prompts import list_evidence
from moce.reasoning.structured import Malformed, Schema, ask_json, one_of, record, several
from moce.schema.backend import Backend, Prompt

_MOST_STEPS = 6
_SOUND, _DOUBTFUL = 2.5, -1.0

# Each choice of an argument, with the hints of which the question must hold one.
_TESTS = {test: (test,) for test in ("greater", "less", "at least", "at most", "equal", "twice")}
_ORDERS = {order: (order,) for order in ("max", "min", "first", "last", "earliest", "latest")}
_TOTALS = {kind: (kind,) for kind in ("sum", "mean", "median", "product", "range")}
_FORMULAS: dict[str, tuple[str, ...]] = {
    **{formula: (formula,) for formula in ("sum", "product", "minus", "ratio", "mean")},
    "difference": ("difference", "greater", "less"),
    "change": ("change",),
    "percent change": ("change",),
}


class Form(NamedTuple):
    """An operation as the model sees it."""

    meaning: str
    gives: str
    arguments: Mapping[str, str | Mapping[str, tuple[str, ...]]]
    """Each is a choice, the type of an earlier step, or a sort of name in the evidence."""


_FORMS = {
    "cells": Form(
        "table values; an empty list means all", "values", {"rows": "rows", "columns": "columns"}
    ),
    "where": Form(
        "those that pass a test", "values", {"of": "values", "test": _TESTS, "bound": "number"}
    ),
    "pick": Form("one of them", "values", {"of": "values", "order": _ORDERS}),
    "total": Form("one figure for them all", "number", {"of": "values", "kind": _TOTALS}),
    "name_of": Form("their label", "answer", {"of": "values", "axis": {"row": (), "column": ()}}),
    "how_many": Form("their count", "number", {"of": "values"}),
    "count": Form("how many were detected", "number", {"label": "label"}),
    "figure": Form("a number as printed in a line", "number", {"line": "line", "text": "text"}),
    "given": Form("a number in the question", "number", {"value": "literal"}),
    "combine": Form("arithmetic", "number", {"formula": _FORMULAS, "a": "number", "b": "number"}),
    "compare": Form("yes or no", "answer", {"test": _TESTS, "a": "number", "b": "number"}),
}
_ACCEPTS = {"values": ("values",), "number": ("number", "values")}


class PlanWriter:
    def __init__(self, backend: Backend, max_tokens: int) -> None:
        self._backend = backend
        self._max_tokens = max_tokens

    def candidates(
        self,
        question: Question,
        scene: Scene,
        store: EvidenceStore,
        view: Prompt,
        warnings: list[str],
    ) -> list[Candidate]:
        """No plan is a fair reply. One that cannot run is a warning."""
        lines = {
            store.cite(line, scene.index).id: at
            for at, line in enumerate(scene.lines or ())
            if any(map(str.isdigit, line.text))
        }
        schemas = _schemas(scene, lines)
        if not schemas.keys() & {"cells", "count", "figure"}:
            return []
        items = [item for item in store.items if item.ref.image == scene.file]
        evidence, _ = list_evidence(items, question.text, warnings)
        prompt = replace(view, context=evidence, text=_instructions(question, schemas))
        schema = record(steps=several({"anyOf": list(schemas.values())}, 0, _MOST_STEPS))
        try:
            steps = ask_json(self._backend, prompt, schema, self._max_tokens)["steps"]
            return list(_Compiler(question, scene, lines, steps).candidates())
        except Malformed as error:
            warnings.append(f"the model's plan {error}, and was left out")
            return []


def _schemas(scene: Scene, lines: Mapping[str, int]) -> dict[str, Schema]:
    """The schema of each operation for which there is evidence."""
    step = {"type": "integer", "minimum": 1, "maximum": _MOST_STEPS - 1}
    sorts: dict[str, Schema] = {
        "number": step,
        "literal": {"type": "number"},
        "text": {"type": "string", "maxLength": 30},
    }
    if scene.table and scene.table.items:
        sorts["values"] = step
        for sort, names in (("rows", scene.table.labels), ("columns", scene.table.series)):
            sorts[sort] = several(one_of(*names), 0, len(names))
    if scene.objects:
        sorts["label"] = one_of(*(found.label for found in scene.objects))
    if lines:
        sorts["line"] = one_of(*lines)
    return {
        name: record(
            op=one_of(name),
            **{
                key: sorts[sort] if isinstance(sort, str) else one_of(*sort)
                for key, sort in form.arguments.items()
            },
        )
        for name, form in _FORMS.items()
        if all(sort in sorts for sort in form.arguments.values() if isinstance(sort, str))
    }


def _instructions(question: Question, schemas: Mapping[str, Schema]) -> str:
    shown = {"values": "step", "number": "step", "line": "evidence id", "literal": "number"}
    shown |= {"rows": "[row labels]", "columns": "[column headers]"}
    menu = (
        f"{name}("
        + ", ".join(
            f"{key}: {shown.get(sort, sort) if isinstance(sort, str) else '|'.join(sort)}"
            for key, sort in _FORMS[name].arguments.items()
        )
        + f"): {_FORMS[name].meaning}"
        for name in schemas
    )
    return "\n".join(
        [
            f"Question: {question.text}",
            "Write a plan that works out the answer from the evidence, with these operations.",
            *menu,
            'Reply in JSON, as {"steps": [{"op": name, argument: value}]}. Steps count from 1, an '
            "argument may be the number of an earlier step, and the last step gives the answer. "
            "If no plan fits, give no steps.",
        ]
    )


class _Compiler:
    """Turns steps into a plan, and notes how far that plan and the question match."""

    def __init__(
        self, question: Question, scene: Scene, lines: Mapping[str, int], steps: list[Any]
    ) -> None:
        self._question, self._scene, self._lines, self._steps = question, scene, lines, steps
        self._explained: set[int] = set()
        self._unasked: list[str] = []
        self._names: list[str] = []
        self._named: set[tuple[str, int]] = set()

    def candidates(self) -> Iterator[Candidate]:
        if not self._steps:
            return
        question, scene = self._question, self._scene
        plan = self._plan(len(self._steps))
        result = PlanRunner(scene).run(plan)
        if result is None or not result.used or result.type not in FITTING[question.want]:
            raise Malformed("gives no answer to this question")
        caveats = [f'the question does not ask for "{name}"' for name in self._unasked]
        domains: dict[type, str] = {Detection: "objects", TextLine: "text"}
        domain = domains.get(type(result.used[0]), "table")
        if domain == "objects" and scene.prompted:
            caveats.append("the detector knows only some kinds of these")
        links = Links(frozenset(self._explained), tuple(self._names), value=result.answer or "")
        if domain == "table":
            links = table_links(question, scene, plan, result, links.operations, self._named)
        elif domain == "objects":
            seeing = (at for at, stem in enumerate(question.stems) if stem in nouns.SEEING)
            links = links._replace(operations=links.operations.union(seeing))
        found = Candidate(domain, scene.index, question, plan, result, links, {}, caveats)
        found.prior = _SOUND if found.sound else _DOUBTFUL
        yield found

    def _plan(self, number: int) -> Plan:
        """Only the steps that the last one rests on are read."""
        step = self._steps[number - 1]
        match step["op"]:
            case "cells":
                return self._cells(step["rows"], step["columns"])
            case "count":
                return self._count(step["label"])
            case "figure":
                return self._figure(self._lines[step["line"]], step["text"])
            case "given":
                places = {
                    a for a, w in enumerate(self._question.words) if w.number == step["value"]
                }
                if not places:
                    raise Malformed("uses a number that is not in the question")
                self._explained |= places
                return Plan.of("given", step["value"])
            case "how_many":
                self._hinted("a count", ("count",))
        arguments = []
        for key, sort in _FORMS[step["op"]].arguments.items():
            value = step[key]
            if not isinstance(sort, str):
                self._hinted(value, sort[value])
            elif (
                value < number and _FORMS[self._steps[int(value) - 1]["op"]].gives in _ACCEPTS[sort]
            ):
                value = self._plan(int(value))
            else:
                raise Malformed("refers to a step that cannot serve there")
            arguments.append(value)
        return Plan(step["op"], tuple(arguments))

    def _cells(self, rows: list[str], columns: list[str]) -> Plan:
        table = self._scene.table
        assert table is not None
        chosen = []
        for names, every in ((rows, table.labels), (columns, table.series)):
            places = (
                at for name in dict.fromkeys(names) for at, n in enumerate(every) if n == name
            )
            chosen.append(None if set(names) == set(every) else tuple(places) or None)
        pairs = zip(("row", "column"), chosen, strict=True)
        self._named |= {(axis, at) for axis, places in pairs for at in places or ()}
        return Plan.of("cells", *chosen)

    def _count(self, label: str) -> Plan:
        named = link_nouns(self._question, self._scene.classes)
        words = {at for noun in named if noun.value == ((label,), "same") for at in noun.words}
        self._explained |= words | {at for h in self._question.hinted("count") for at in h.words}
        self._unasked += [] if words else [label]
        return Plan.of("count", Plan.of("find", (label,), LIKELY))

    def _figure(self, at: int, text: str) -> Plan:
        lines = self._scene.lines or ()
        found = re.search(rf"(?<![\d.,-]){re.escape(text)}(?![.,]?\d)", lines[at].text)
        if found is None:
            raise Malformed("quotes a number that is not printed")
        row = " ".join(line.text for line in lines if line.row == lines[at].row)
        key = " ".join(word for word in row.split() if not any(map(str.isdigit, word)))
        self._names.append(key)
        return Plan.of("figure", Plan.of("span", (at, *found.span())))

    def _hinted(self, name: str, concepts: tuple[str, ...]) -> None:
        hints = self._question.hinted(*concepts)
        self._explained |= {at for hint in hints for at in hint.words}
        self._unasked += [name] if concepts and not hints else []
