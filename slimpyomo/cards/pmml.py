"""A card with points as a PMML 4.4 Scorecard model, which reads raw values by the same rules as `Cut`."""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring
from xml.sax.saxutils import unescape

from slimpyomo.cards.columns import Column
from slimpyomo.cards.protocols import Points
from slimpyomo.cards.reasons import Reason, reasons_of
from slimpyomo.cards.spaces import SPACES
from slimpyomo.data.cuts import Cut, written
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, category_key
from slimpyomo.errors import InputError
from slimpyomo.outcomes import formulas

_OPERATORS = {">=": "greaterOrEqual", ">": "greaterThan", "<=": "lessOrEqual", "<": "lessThan"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_A_MISSING_WORD = f"^({'|'.join(map(re.escape, MISSING_WORDS))})$"
_A_SPACE = "[" + "".join(f"\\x{{{ord(space):x}}}" for space in SPACES) + "]"
_WITHIN_SPACES = f"(?s)^{_A_SPACE}*(.*?){_A_SPACE}*$"
_ESCAPED_CONSTANT = re.compile(r"(?<=>)[^<>]*[&\]][^<>]*(?=</(Constant|key|text)>)")
_NO_REASON, _TIE_BREAK = "none", 1e-9  # the second in points
_NUMBER = {"optype": "continuous", "dataType": "double"}
_TEXT = {"optype": "categorical", "dataType": "string"}


def as_pmml(card: Points, outputs: Mapping[str, formulas.Formula], top: int) -> str:
    """The model's own result is the credit score if the outputs have one, and otherwise the total."""
    prefix = "card_"
    while any(column.startswith(prefix) for column in card.inputs):
        prefix += "card_"
    columns = [_Input(column, f"{prefix}input_{k}") for k, column in enumerate(card._columns.values(), 1)]
    credit = outputs.get("score")
    unit = credit if isinstance(credit, formulas.Linear) else formulas.Linear(0, 1)
    reasons = [reasons_of(column.column, card.reason_codes) for column in columns]
    characteristics = [
        column.characteristic(unit.per_point, own, later=len(columns) - k)
        for k, (column, own) in enumerate(zip(columns, reasons, strict=True), 1)
    ]
    ranked = _reason_fields([reason for own in reasons for reason in own], min(top, len(columns)), prefix)
    model = _node(
        "Scorecard",
        _node(
            "MiningSchema",
            *(_node("MiningField", name=column.name) for column in columns),
            _node("MiningField", name=f"{prefix}result", usageType="target"),
        ),
        _node("Output", *_output_fields(outputs, unit, prefix), *ranked),
        _node("Characteristics", *characteristics or [_no_items()]),
        functionName="regression",
        initialScore=unit.at_zero,
        useReasonCodes=bool(columns),
        reasonCodeAlgorithm="pointsBelow" if credit else "pointsAbove",
        baselineMethod="other",
    )
    fields = [_node("DataField", name=column.name, **_TEXT) for column in columns]
    fields.append(_node("DataField", name=f"{prefix}result", **_NUMBER))
    document = _node(
        "PMML",
        _node("Header", _node("Application", name="slimpyomo"), description=card.sections()[0]),
        _node("DataDictionary", *fields, numberOfFields=len(fields)),
        _node("TransformationDictionary", *(field for column in columns for field in column.derived_fields())),
        model,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    if _NOT_XML.search(text := tostring(document, encoding="unicode")):
        raise InputError("XML cannot hold a control character in a name or category. Remove it, and fit again.")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_ESCAPED_CONSTANT.sub(_as_cdata, text)}\n'


def _as_cdata(found: re.Match[str]) -> str:
    """Some engines keep only the last piece of a text with entities or brackets, and read ">50K" as "50K"."""
    return found[0] if "]]>" in (text := unescape(found[0])) else f"<![CDATA[{text}]]>"


class _Input:
    """An input, which tests read through cleaned copies of it: as text, and as a number.

    It is declared as text. In a field of numbers, an engine may take True, or a typing error, for a missing value.
    """

    def __init__(self, column: Column, alias: str) -> None:
        self.column, self.name, self.per_unit, self.tested = column, column.name, column.per_unit, column.tested_values
        self.text, self.parsed, self.number = (f"{alias}_{part}" for part in ("text", "parsed", "number"))

    def derived_fields(self) -> list[Element]:
        cleaned = _apply("lowercase", _apply("replace", _field(self.name), _WITHIN_SPACES, "$1"))
        is_given = _apply("not", _apply("matches", cleaned, _A_MISSING_WORD))
        if integers := self._integer_categories():
            cleaned = _apply("replace", cleaned, f"^({'|'.join(integers)})[.]0$", "$1")
        fields = [_node("DerivedField", _where(self.name, is_given, cleaned), name=self.text, **_TEXT)]
        if self.per_unit or not all(isinstance(value, str) for value in self.tested):
            digits = _apply("replace", _apply("replace", _field(self.text), "^true$", "1"), "^false$", "0")
            parsed = _where(self.text, _apply("matches", digits, f"^{NUMBER.pattern}$"), digits)
            is_finite = _apply("lessOrEqual", _apply("abs", _field(self.parsed)), sys.float_info.max)
            number = _where(self.parsed, is_finite, _field(self.parsed))
            fields.append(_node("DerivedField", parsed, name=self.parsed, **_NUMBER))
            fields.append(_node("DerivedField", number, name=self.number, **_NUMBER))
        return fields

    def _integer_categories(self) -> list[str]:
        """The number 3.0 is the category "3", but reaches the model as the text "3.0"."""
        known = [value for cut in self.column.lines.values() for value in cut.known]
        words = {category_key(value) for value in (*self.tested, *known) if isinstance(value, str)}
        return sorted(word for word in words if re.fullmatch("0|-?[1-9][0-9]*", word) and f"{word}.0" not in words)

    def characteristic(self, unit: float, reasons: Sequence[Reason], later: int) -> Element:
        """A row gets the first attribute that it meets. One that meets none has no score, as in `predict`.

        Engines break ties between reasons in their own ways, so the baseline is a hair lower for each `later` column.
        """
        column = self.column
        if column.lines:
            pairs = zip(column.tests_in_turn, reasons, strict=True)
            bins = [(list(map(self._predicate, one.tests)), one.points, reason) for one, reason in pairs]
        else:
            bins = [([], 0, reasons[0])]
        attributes = [one for tests, points, reason in bins for one in self._attributes(tests, points, reason, unit)]
        baseline = unit * (column.least_points - _TIE_BREAK * later) + 0.0
        return _node("Characteristic", *attributes, name=self.name, baselineScore=baseline)

    def _attributes(self, tests: list[Element], points: int, reason: Reason, unit: float) -> Iterator[Element]:
        """A value that is as good as the column's best is no reason."""
        if not self.per_unit:
            code = reason.key if reason.points > 0 else _NO_REASON
            yield _node("Attribute", _joined("and", tests), partialScore=unit * points + 0.0, reasonCode=code)
            return
        best = (self.column.least_points - points) / self.per_unit + 0.0
        is_worse = _simple(self.number, "greaterThan" if self.per_unit > 0 else "lessThan", value=best)
        score = _apply("+", unit * points + 0.0, _apply("*", unit * self.per_unit, _field(self.number)))
        for test, code in ((is_worse, reason.key), (_simple(self.number, "isNotMissing"), _NO_REASON)):
            yield _node(
                "Attribute", _joined("and", [*tests, test]), _node("ComplexPartialScore", score), reasonCode=code
            )

    def _predicate(self, cut: Cut) -> Element:
        if not cut.compares:
            return _simple(self.text, "isMissing" if cut.test == "missing" else "isNotMissing")
        if cut.is_threshold:
            return _simple(self.number, _OPERATORS[cut.test], value=cut.value)
        joint, operator = ("or", "equal") if cut.test in ("=", "in") else ("and", "notEqual")
        return _joined(
            joint,
            (
                _simple(self.text, operator, value=category_key(value))
                if isinstance(value, str)
                else _simple(self.number, operator, value=value)
                for value in cut.values
            ),
        )


def _where(field: str, condition: Element, value: Element) -> Element:
    """Return the value, which is missing if the field is, or if the condition fails."""
    return _apply("if", _apply("isNotMissing", _field(field)), _apply("if", condition, value))


def _no_items() -> Element:
    return _node("Characteristic", _node("Attribute", _node("True"), partialScore=0), name="no items")


def _output_fields(outputs: Mapping[str, formulas.Formula], unit: formulas.Linear, prefix: str) -> list[Element]:
    def computed(name: str, expression: Element, kind: Mapping[str, str] = _NUMBER) -> Element:
        return _node("OutputField", expression, name=prefix + name, feature="transformedValue", **kind)

    own = "score" if "score" in outputs else "total"
    fields = [_node("OutputField", name=prefix + own, feature="predictedValue", **_NUMBER)]
    if own == "score":  # the total comes back from it, less the noise of rounding
        total = _apply("/", _apply("-", _field(prefix + own), unit.at_zero), unit.per_point)
        fields.append(computed("total", _apply("/", _apply("rint", _apply("*", total, 1e9)), 1e9)))
    for name, formula in outputs.items():
        if isinstance(formula, formulas.Steps) and not all(type(label) in (int, float) for label in formula.labels):
            fields.append(computed(name, _formula(formula._replace(labels=[*map(str, formula.labels)]), prefix), _TEXT))
        elif name != own:
            fields.append(computed(name, _formula(formula, prefix)))
    return fields


def _reason_fields(reasons: Sequence[Reason], top: int, prefix: str) -> Iterator[Element]:
    """The engine ranks its own reason codes, which are unique. Tables then give the lender's wording and code."""
    tables = {"reason": {one.key: one.text for one in reasons}}
    if codes := {one.key: one.code for one in reasons if one.code is not None}:
        tables["code"] = codes
    for rank in range(1, top + 1):
        yield _node("OutputField", name=(ranked := f"{prefix}ranked_{rank}"), feature="reasonCode", rank=rank, **_TEXT)
        for kind, table in tables.items():
            rows = (_node("row", _cell("key", key), _cell("text", text)) for key, text in table.items())
            source = _node("FieldColumnPair", field=ranked, column="key")
            lookup = _node("MapValues", source, _node("InlineTable", *rows), outputColumn="text", dataType="string")
            if rank > 1:  # some engines repeat the last reason when they run out
                is_new = _apply("notEqual", _field(ranked), _field(f"{prefix}ranked_{rank - 1}"))
                lookup = _where(ranked, is_new, lookup)
            yield _node("OutputField", lookup, name=f"{prefix}{kind}_{rank}", feature="transformedValue", **_TEXT)


def _cell(tag: str, text: str) -> Element:
    element = _node(tag)
    element.text = text
    return element


def _formula(formula: formulas.Formula, prefix: str) -> Element:
    total = _field(f"{prefix}total")
    match formula:
        case formulas.Logistic(_, intercept) if math.isinf(intercept):
            return _constant(float(intercept > 0))
        case formulas.Logistic(scale, intercept):
            against = _apply("min", _apply("*", -scale, _apply("+", total, intercept)), 700)
            return _apply("/", 1, _apply("+", 1, _apply("exp", against)))
        case formulas.Linear(at_zero, per_point):
            return _apply("+", at_zero, _apply("*", per_point, total))
        case formulas.OneLess(other):
            return _apply("-", 1, _formula(other, prefix))
        case formulas.Product(factors):
            return reduce(lambda left, right: _apply("*", left, right), (_formula(one, prefix) for one in factors))
    result = _constant(formula.labels[0])
    for edge, label in zip(formula.edges, formula.labels[1:], strict=True):
        result = _apply("if", _apply(_OPERATORS[">" if formula.strictly else ">="], total, edge), label, result)
    return result


def _node(tag: str, *children: Element, **attributes: Any) -> Element:
    texts = {
        name: str(value).lower() if isinstance(value, bool) else written(value) for name, value in attributes.items()
    }
    element = Element(tag, texts)
    element.extend(children)
    return element


def _field(name: str) -> Element:
    return _node("FieldRef", field=name)


def _constant(value: Any) -> Element:
    element = _node("Constant", dataType="string" if isinstance(value, str) else "double")
    element.text = written(value)
    return element


def _apply(function: str, *arguments: Any) -> Element:
    return _node(
        "Apply", *(one if isinstance(one, Element) else _constant(one) for one in arguments), function=function
    )


def _simple(field: str, operator: str, **value: Any) -> Element:
    return _node("SimplePredicate", field=field, operator=operator, **value)


def _joined(operator: str, tests: Iterable[Element]) -> Element:
    first, *others = tests
    return _node("CompoundPredicate", first, *others, booleanOperator=operator) if others else first
