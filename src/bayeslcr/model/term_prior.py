"""Which terms are always in, and each term's prior probability of being in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.options.names import Names, is_glob
from bayeslcr.data.predictors.design import Design, columns_of
from bayeslcr.data.text import listed, quoted
from bayeslcr.errors import InputError

Flags = NDArray[np.bool_]

_SETS, _SWEEPS = 2000, 100


def needs(design: Design) -> Flags:
    """(term, term) whether the row's term is in only while the column's is."""
    matrix = np.zeros((len(design.terms),) * 2, bool)
    for at, term in enumerate(design.terms):
        matrix[at, list(term.parents)] = True
    return matrix


def kept_terms(design: Design, keep: Sequence[str]) -> Flags:
    """The terms that ``keep`` names, and those that they need.

    A column's name stands for the terms that read no other column, such as ``C(site)`` or a square.
    That of a split column stands for those of all its options.
    """
    terms: dict[str, set[int]] = {term.name: {at} for at, term in enumerate(design.terms)}
    for at, term in enumerate(design.terms):
        read = columns_of([term.factors])
        if len(read) == 1:
            terms.setdefault(read[0], set()).add(at)
    for variable in design.variables:
        if variable.split_from:
            terms.setdefault(variable.split_from, set()).update(terms[variable.name])
    names, kept = Names(list(terms)), np.zeros(len(design.terms), bool)
    for part in names.parts(keep):
        found = [names.names[names.position(part)]] if part in names else []
        found = found or (names.glob(part) if is_glob(part) else [])
        if not found:
            known = [term.name for term in design.terms]
            remedy = f"Choose from {listed(known, 20)}, or add" if known else "Add"
            raise InputError(
                f"keep= (--keep) names {quoted(part)}, which is not among the predictors. {remedy} "
                "it to the predictors."
            )
        kept[[at for name in found for at in terms[name]]] = True
    return kept | needs(design)[kept].any(axis=0)


def prior_inclusion(design: Design, keep: Sequence[str], chance: float) -> NDArray[np.float64]:
    """Each term's prior probability, to about 0.002.

    Terms are in with probability ``chance``, independently, but only the sets in which each
    interaction has its main effects count. That makes main effects likelier, and interactions less
    likely. There are too many sets to list, so they are drawn by Gibbs steps.
    """
    matrix, kept = needs(design), kept_terms(design, keep)
    probabilities = np.where(kept, 1.0, chance)
    linked = np.flatnonzero((matrix.any(axis=0) | matrix.any(axis=1)) & ~kept)
    rng, included = np.random.default_rng(0), np.tile(kept, (_SETS, 1))
    probabilities[linked] = 0.0
    for sweep in range(-_SWEEPS // 4, _SWEEPS):
        for term in linked:
            needed = included[:, matrix[:, term]].any(axis=1)
            allowed = included[:, matrix[term]].all(axis=1)
            given_rest = np.where(needed, 1.0, chance * allowed)
            included[:, term] = rng.random(_SETS) < given_rest
            probabilities[term] += (sweep >= 0) * given_rest.mean() / _SWEEPS
    return probabilities
