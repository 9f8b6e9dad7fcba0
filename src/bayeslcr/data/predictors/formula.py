"""Turn predictor names, globs and formulas into terms. Formulas are parsed but never run."""

import ast
import re
from dataclasses import replace

from bayeslcr.data.limits import MAX_PREDICTOR_COLUMNS, check_limit
from bayeslcr.data.names import Names, Selection, entries, is_glob
from bayeslcr.data.predictors.design import Factor
from bayeslcr.data.predictors.expression import (
    FUNCTIONS,
    Expression,
    columns_in,
    renamed,
    validated,
)
from bayeslcr.data.text import printable, quoted, text_of
from bayeslcr.errors import InputError

_OPERATOR = re.compile(r"[+:(){}~`^/]|\S\s*\*\s*\S|\s-|-\s*1$")
_MOST_CROSSED = 10


def name_hints(predictors: Selection) -> list[str]:
    """The words in the predictors that may be column names, for finding the header."""
    pieces = [p for entry in entries(predictors) for p in re.split(r"[+*:(),~`]", entry)]
    return [piece.strip() for piece in pieces if re.search(r"[^\W\d]", piece)]


def parse_terms(
    predictors: Selection, names: Names, skip: set[int]
) -> tuple[list[tuple[Factor, ...]], set[str]]:
    """Each term's factors in the user's order, and the columns that ``C()`` makes categorical.

    Globs pass over the column positions in `skip`.
    """
    terms: dict[frozenset[Expression], tuple[Factor, ...]] = {}
    spellings: dict[int, str] = {}
    references: dict[str, str | None] = {}
    typed: set[int] = set()

    def spelling(name: str) -> str:
        return spellings.setdefault(names.position(name), name)

    for part in names.parts(predictors):
        if part in names:
            if names.position(part) in typed:
                raise InputError(f"The predictor {quoted(part)} is listed twice. List it once.")
            typed.add(names.position(part))
        if _is_formula(part, names):
            found = _parse_formula(part, names)
        else:
            found = [[(Factor(name, name), False)] for name in names.select([part], skip)]
        for term in found:
            factors = {}
            for factor, is_categorical in term:
                expression = renamed(factor.expression, spelling)
                name = expression if isinstance(expression, str) else factor.name
                factors[expression] = Factor(name, expression)
                if is_categorical and references.get(name) is None:
                    references[name] = factor.reference
            terms.setdefault(frozenset(factors), tuple(factors.values()))
    check_limit(len(terms), MAX_PREDICTOR_COLUMNS, "predictor columns", "Use fewer predictors.")
    return [
        tuple(replace(factor, reference=references.get(factor.name)) for factor in term)
        for term in terms.values()
    ], set(references)


def _is_formula(part: str, names: Names) -> bool:
    if part in names or not _OPERATOR.search(part):
        return False
    crossed = all(piece.strip() in names for piece in part.split("*"))
    return crossed or not (is_glob(part) and names.glob(part))


def _parse_formula(text: str, names: Names) -> list[list[tuple[Factor, bool]]]:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    left, tilde, right = re.sub(r"`[^`]*`", lambda found: "_" * len(found[0]), text).partition("~")
    if tilde and left.strip():
        raise InputError(
            f"The formula {quoted(text)} has a left-hand side, but the outcome is the hidden "
            f"class. Give only the predictors: {quoted(text[len(left) + 1 :].strip())}."
        )
    _check_size(right if tilde else left)
    try:
        parsed = [
            [(factor.expr, factor.eval_method.value) for factor in term.factors]
            for term in Formula(text, _ordering="none")
        ]
    except (FormulaicError, SyntaxError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{quoted(text)} is neither a column nor a formula that can be read "
            f"({printable(str(error).splitlines()[0])}). {names.suggestion(text)} In a formula, "
            "put backticks around a name with spaces or symbols, as in `age (years)` + sex."
        ) from None
    if [("1", "literal")] not in parsed:
        raise InputError(
            f"The formula {quoted(text)} removes the intercept, which sets the class sizes. "
            "Leave out the -1 or 0."
        )
    return [
        [_factor(source, method, names) for source, method in term]
        for term in parsed
        if term != [("1", "literal")]
    ]


def _check_size(text: str) -> None:
    """Refuse a formula whose expansion, which doubles with each ``*``, would take too long."""
    bare = re.sub(r"\w\([^()]*\)|\{[^{}]*\}", "x", text)
    sums = re.split(r"\+(?![^()]*\))", bare)
    crossings = max(len(re.findall(r"(?<!\*)\*(?!\*)", piece)) for piece in sums)
    powers = [
        (inside.count("+") + 1) ** min(int(power), 99)
        for inside, power in re.findall(r"\(([^()]*)\)\s*(?:\*\*|\^)\s*([0-9]{1,99})", bare)
    ]
    if crossings >= _MOST_CROSSED or max(powers, default=0) > 50_000:
        raise InputError(
            f"The formula expands to more than the limit of {MAX_PREDICTOR_COLUMNS} predictor "
            "columns. Use fewer interactions."
        )


def _factor(source: str, method: str, names: Names) -> tuple[Factor, bool]:
    """A factor, and whether it is wrapped in ``C()``."""
    if method == "lookup":
        return Factor(source, source), False
    backticked: dict[str, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        backticked[f"_backticked_{len(backticked)}"] = found[1]
        return next(reversed(backticked))

    name = source.replace("`", "")
    try:
        # As in R, x^2 is a power.
        code = re.sub(r"`([^`]*)`", stand_in, source).replace("^", "**")
        node = ast.parse(code, mode="eval").body
        match node:
            case ast.Call(ast.Name("C" | "factor"), [inner, *rest], keywords):
                column = _expression(inner, backticked)
                if isinstance(column, str):
                    return Factor(column, column, _reference(rest, keywords)), True
            case _:
                expression = validated(_expression(node, backticked))
                if columns_in(expression):
                    return Factor(name, expression), False
    except (SyntaxError, ValueError, OverflowError, RecursionError):
        pass
    raise InputError(
        f"{quoted(name)} is neither a column nor a term that a formula can hold. Terms are "
        f"columns, C(x), C(x, ref='level'), arithmetic such as I(x**2), and the functions "
        f"{', '.join(FUNCTIONS)}. Predictors need no centring or scaling. {names.suggestion(name)}"
    )


def _reference(arguments: list[ast.expr], keywords: list[ast.keyword]) -> str | None:
    """The level in ``C(x, ref=level)``, or in the ``Treatment(level)`` of patsy and formulaic."""
    if any(word.arg not in ("ref", "reference", "base") for word in keywords):
        raise ValueError
    match [*arguments, *(word.value for word in keywords)]:
        case []:
            return None
        case [ast.Call(function) as call] if ast.unparse(function).lower().endswith("treatment"):
            return _reference(call.args, call.keywords)
        case [ast.Name(level)]:
            return level
        case [node]:
            return text_of(ast.literal_eval(node))
    raise ValueError


def _expression(node: ast.expr, backticked: dict[str, str]) -> Expression:
    def read(inner: ast.expr) -> Expression:
        return _expression(inner, backticked)

    match node:
        case ast.Name(name):
            return backticked.get(name, name)
        case ast.Attribute():
            return ast.unparse(node)
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return ("negative", read(operand))
        case ast.BinOp(left, operator, right):
            return (type(operator).__name__, read(left), read(right))
        case ast.Compare(left, [comparison], [right]):
            return (type(comparison).__name__, read(left), read(right))
        case ast.Call(ast.Name("I"), [operand], []):
            return read(operand)
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), [operand], []):
            return (name, read(operand))
    raise ValueError
