"""Parse the condition in ``where=``. It is held as plain data, and never run as code."""

import re
from typing import NamedTuple, TypeAlias

from bayeslcr.data.options import shell
from bayeslcr.data.text import NUMBER, quoted
from bayeslcr.errors import InputError

_TOKEN = re.compile(
    r"""\s*(?:`(?P<name>[^`]*)`|['\u2018](?P<text>[^'\u2019]*)['\u2019]|["\u201c](?P<double>[^"\u201d]*)["\u201d]"""
    r"""|(?P<sign>[=!<>]=|<>|&&|\|\||[=<>()\[\],&|!~])|(?P<word>[^\s=!<>()\[\],&|~'"`]+(?:\[\w+\])?))"""
)
_SIGNS = {
    "=": "==",
    "<>": "!=",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "!": "not",
    "~": "not",
}
_KEYWORDS = ("and", "or", "not", "in")
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_DEEPEST = 30


class Token(NamedTuple):
    """`kind` is "name" in backticks, "text" in quotes, a bare "word", or a "sign"."""

    kind: str
    text: str


class Comparison(NamedTuple):
    """A column against values. Only ``==`` can have more than one, and holds for any of them."""

    column: str
    sign: str
    values: tuple[Token, ...]


class Logic(NamedTuple):
    """The "and" or the "or" of conditions, or the "not" of one."""

    word: str
    parts: tuple["Condition", ...]


Condition: TypeAlias = Comparison | Logic


def parse(text: str) -> Condition:
    """Read a condition such as ``visit == 1 and site in ('A', 'B')``."""
    parser = _Parser(text)
    condition = parser.any_of(0)
    if parser.tokens:
        raise parser.refusal()
    return condition


def comparisons(condition: Condition) -> list[Comparison]:
    """All the comparisons in a condition."""
    if isinstance(condition, Comparison):
        return [condition]
    return [found for part in condition.parts for found in comparisons(part)]


def written(column: str, sign: str, value: str) -> str:
    """A comparison as `parse` reads it, in no quotes but those that every shell passes on."""

    def literal(text: str) -> str:
        return "'" + shell.escaped(text, "'\u2018\u2019") + "'"

    is_plain = re.fullmatch(r"[^\W\d]\w*", column) and column.lower() not in _KEYWORDS
    left = column if is_plain else literal(column)
    return f"{left} {sign} {value if NUMBER.fullmatch(value) else literal(value)}"


class _Parser:
    """Recursive descent, in which "not" binds tighter than "and", and "and" than "or"."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[Token] = []
        rest = text.strip()
        while found := _TOKEN.match(rest):
            kind = str(found.lastgroup)
            rest = rest[found.end() :]
            spelling = shell.unescaped(found[kind])
            if kind == "sign" or (kind == "word" and spelling.lower() in _KEYWORDS):
                self.tokens.append(Token("sign", _SIGNS.get(spelling, spelling.lower())))
            else:
                self.tokens.append(Token("text" if kind == "double" else kind, spelling))
        if rest:
            raise self.refusal(rest)

    def refusal(self, place: str = "") -> InputError:
        place = place or (self.tokens[0].text if self.tokens else "")
        place = quoted(place) if place else "its end"
        return InputError(
            f"Can't read the condition {quoted(self.text)} at {place}. "
            "Compare columns with values, as in: visit == 1 and site in ('A', 'B'). Put quotes "
            "around a name or a value that has spaces or symbols. A condition has no arithmetic."
        )

    def take(self, *signs: str) -> str | None:
        """The next token, which is used up, if it is one of these signs."""
        if self.tokens and self.tokens[0].kind == "sign" and self.tokens[0].text in signs:
            return self.tokens.pop(0).text
        return None

    def expect(self, *signs: str) -> str:
        if sign := self.take(*signs):
            return sign
        raise self.refusal()

    def any_of(self, depth: int) -> Condition:
        parts = [self.all_of(depth)]
        while self.take("or"):
            parts.append(self.all_of(depth))
        return Logic("or", tuple(parts))

    def all_of(self, depth: int) -> Condition:
        parts = [self.single(depth)]
        while self.take("and"):
            parts.append(self.single(depth))
        return Logic("and", tuple(parts))

    def single(self, depth: int) -> Condition:
        if depth > _DEEPEST:
            raise self.refusal()
        if self.take("not"):
            return Logic("not", (self.single(depth + 1),))
        if self.take("("):
            inner = self.any_of(depth + 1)
            self.expect(")")
            return inner
        return self.comparison()

    def operand(self) -> Token:
        if self.take("["):  # as REDCap writes a name
            name = self.operand()
            self.expect("]")
            return Token("name", name.text)
        if not self.tokens or self.tokens[0].kind == "sign":
            raise self.refusal()
        return self.tokens.pop(0)

    def comparison(self) -> Condition:
        left = self.operand()
        sign = self.expect("in", "not", *_MIRRORED)
        if sign == "not":
            self.expect("in")
            return Logic("not", (Comparison(left.text, "==", self.listing()),))
        if sign == "in":
            return Comparison(left.text, "==", self.listing())
        right = self.operand()
        if left.kind != "word" or not NUMBER.fullmatch(left.text):
            return Comparison(left.text, sign, (right,))
        # The number comes first, as in 18 <= age < 65.
        parts = [Comparison(right.text, _MIRRORED[sign], (left,))]
        if further := self.take(*_MIRRORED):
            parts.append(Comparison(right.text, further, (self.operand(),)))
        return Logic("and", tuple(parts))

    def listing(self) -> tuple[Token, ...]:
        closing = ")" if self.expect("(", "[") == "(" else "]"
        values = [self.operand()]
        while self.take(",") and self.tokens[:1] != [Token("sign", closing)]:
            values.append(self.operand())
        self.expect(closing)
        return tuple(values)
