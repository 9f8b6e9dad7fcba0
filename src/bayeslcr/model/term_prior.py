"""Which terms are always in, and each term's prior probability of being in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.options.names import Names, is_glob
from bayeslcr.data.predictors.design import Design, columns_of
from bayeslcr.data.text import listed, quoted
from bayeslcr.errors import InputError

Flags = NDArray[np.bool_]

_CHAINS, _SWEEPS = 2000, 100
_NO_TERMS = Design()


def needs(design: Design) -> Flags:
    """Return the (term, term) heredity matrix: whether the row's term requires the column's."""
    matrix = np.zeros((len(design.terms),) * 2, bool)
    for index, term in enumerate(design.terms):
        matrix[index, list(term.parents)] = True
    return matrix


def kept_terms(design: Design, keep: Sequence[str], other: Design = _NO_TERMS) -> Flags:
    """Return (term,) flags for the terms that ``keep`` names, and for those that they require.

    It may also name the terms of the ``other`` design, which a panel study has.
    """
    terms = {name: set[int]() for name in _terms_by_name(other)} | _terms_by_name(design)
    names, kept = Names(list(terms)), np.zeros(len(design.terms), bool)
    for part in names.parts(keep):
        matches = [names.names[names.position(part)]] if part in names else []
        matches = matches or (names.glob(part) if is_glob(part) else [])
        if not matches:
            known = [*dict.fromkeys(term.name for term in (*design.terms, *other.terms))]
            remedy = f"Choose from {listed(known, 20)}, or add" if known else "Add"
            raise InputError(
                f"keep= (--keep) names {quoted(part)}, which is not among the predictors. {remedy} "
                "it to the predictors."
            )
        kept[[index for name in matches for index in terms[name]]] = True
    return kept | needs(design)[kept].any(axis=0)


def _terms_by_name(design: Design) -> dict[str, set[int]]:
    """Return the positions of the terms for which each name stands.

    A column's name stands for the terms that read no other column, such as ``C(site)`` or a square.
    The name of a split column stands for the terms of all its options.
    """
    terms: dict[str, set[int]] = {term.name: {index} for index, term in enumerate(design.terms)}
    for index, term in enumerate(design.terms):
        read = columns_of([term.factors])
        if len(read) == 1:
            terms.setdefault(read[0], set()).add(index)
    for variable in design.variables:
        if variable.split_from:
            terms.setdefault(variable.split_from, set()).update(terms[variable.name])
    return terms


def prior_inclusion(
    design: Design, keep: Sequence[str], rate: float, other: Design = _NO_TERMS
) -> NDArray[np.float64]:
    """Return each term's marginal prior probability of inclusion, to about 0.002.

    Terms are independent Bernoulli(``rate``), restricted to the sets in which each interaction has
    its main effects. That makes main effects likelier, and interactions less likely. There are too
    many sets to enumerate, so parallel Gibbs chains draw them, and the full conditional
    probabilities are averaged.
    """
    matrix, kept = needs(design), kept_terms(design, keep, other)
    probabilities = np.where(kept, 1.0, rate)
    constrained = np.flatnonzero((matrix.any(axis=0) | matrix.any(axis=1)) & ~kept)
    rng, included = np.random.default_rng(0), np.tile(kept, (_CHAINS, 1))
    probabilities[constrained] = 0.0
    for sweep in range(-_SWEEPS // 4, _SWEEPS):
        for term in constrained:
            needed = included[:, matrix[:, term]].any(axis=1)
            allowed = included[:, matrix[term]].all(axis=1)
            conditional = np.where(needed, 1.0, rate * allowed)
            included[:, term] = rng.random(_CHAINS) < conditional
            probabilities[term] += (sweep >= 0) * conditional.mean() / _SWEEPS
    return probabilities
