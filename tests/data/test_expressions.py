"""Arithmetic in a formula gives what NumPy gives."""

import ast

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeslcr.data.options.names import Names
from bayeslcr.data.predictors.expression import FUNCTIONS, evaluate
from bayeslcr.data.predictors.formula import parse_terms

RANDOM = np.random.default_rng(1)
SPELLINGS = {"age": "age", "dotted": "bmi.kg", "spaced": "`pay ^ net`", "twin": "`pay ^ net 2`"}
COLUMNS = {name: RANDOM.uniform(0.5, 3, 20) for name in SPELLINGS}
FRAME = pd.DataFrame({SPELLINGS[name].strip("`"): values for name, values in COLUMNS.items()})


def combined(inner):
    signs = st.sampled_from(["+", "-", "*", "/", "**", "**"])
    return st.one_of(
        st.builds("({}) {} ({})".format, inner, signs, inner),
        st.builds("{} {} {}".format, inner, signs, inner),
        st.builds("-({})".format, inner),
        st.builds("{}({})".format, st.sampled_from(FUNCTIONS), inner),
        st.builds("one(({}) {} ({}))".format, inner, st.sampled_from(["<", ">="]), inner),
    )


LEAVES = st.sampled_from([*COLUMNS, "2.0", "0.5", "3.0"])
EXPRESSIONS = st.recursive(LEAVES, combined, max_leaves=8).filter(
    lambda text: any(name in text for name in COLUMNS)
)


class AsNumPy(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Call(ast.Name("number", ast.Load()), [node], [])


def by_numpy(text):
    names = {name: getattr(np, name) for name in FUNCTIONS} | COLUMNS
    names |= {"number": np.float64, "one": lambda truth: truth.astype(float)}
    with np.errstate(all="raise", under="ignore"):
        return eval(ast.unparse(AsNumPy().visit(ast.parse(text))), names)


@settings(max_examples=400)
@given(
    EXPRESSIONS, st.sampled_from(["^", "**"]), st.sampled_from(["I({})", "{{{}}}"]), st.booleans()
)
def test_random_expressions(text, power, wrapper, spaced):
    try:
        expected = by_numpy(text)
    except FloatingPointError:
        return
    typed = text.replace("**", power).replace("one(", "(").replace(" ", " " if spaced else "")
    for name, spelling in SPELLINGS.items():
        typed = typed.replace(name, spelling)
    [(factor,)], _ = parse_terms([wrapper.format(typed)], Names(list(FRAME)), set())
    np.testing.assert_allclose(evaluate(factor.expression, FRAME), expected, rtol=1e-9)
