"""A relabelled posterior and its tables."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.class_count import tables as choice_tables
from bayeslcr.class_count.choice import Choice, signature
from bayeslcr.class_count.covariance_choice import covariance_table
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.diagnostic_tests import CLASS_NAMES
from bayeslcr.data.options.declaring import LABELS
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.model.count_prior import log_mixture_terms, occupied_prior
from bayeslcr.model.item_prior import inclusion_given_others
from bayeslcr.model.model import structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.model.term_prior import prior_inclusion
from bayeslcr.posterior import tables
from bayeslcr.posterior.accuracy import is_named_by_tests
from bayeslcr.posterior.attachments import Attachments
from bayeslcr.posterior.catalogue import FitContext, declare
from bayeslcr.posterior.censoring import limit_shares
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.convergence.diagnostics import Diagnostics, diagnose
from bayeslcr.posterior.convergence.evidence import ENOUGH
from bayeslcr.posterior.convergence.rule import classes_by_draw, modal_count
from bayeslcr.posterior.display import matched_labels
from bayeslcr.posterior.estimates import COLUMNS
from bayeslcr.posterior.groups import group_probabilities
from bayeslcr.posterior.occasions import by_occasion
from bayeslcr.posterior.population.design_variance import DesignVariance
from bayeslcr.posterior.population.influence import completed, share_influence, symmetric_root
from bayeslcr.posterior.provenance import Provenance, missing_values
from bayeslcr.posterior.quantity import Quantity
from bayeslcr.posterior.units import column_units, readable_units
from bayeslcr.sampling.adjusting import adjust
from bayeslcr.sampling.draws import Adjusted, Draws
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.run import Run
from bayeslcr.sampling.search.class_change import ClassChange

SHARE = "(share)"  # in place of a term

_FEWEST_COMPLETE = 100
_CREDIBLE = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The draws, the model and data behind them, and the tables that are read directly off them.

    Members that :class:`bayeslcr.Fit` shows are described there. Every table leaves blank what
    ``attachments.withheld`` lists, which in the owner's fit is nothing.
    """

    specification: Specification
    codebook: Codebook
    provenance: Provenance
    run: Run
    convergence: pd.DataFrame
    respondents: Dataset | None  # None in a fit that was saved without its rows
    names: tuple[str, ...] | None = None
    reference: int = 0  # the position of the reference class
    condition: int | None = None  # the number of classes that this view takes as given
    attachments: Attachments = field(default_factory=Attachments)
    choice: Choice | None = None  # None if nothing was searched for
    class_change: ClassChange | None = None  # the test of whether the predictors change the classes
    order: tuple[int, ...] | None = None  # each class's rank by size, if they were reordered
    # The fit behind a shareable view, whose work it reuses. ``replace`` does not carry it over.
    _owner: "Posterior | None" = field(default=None, init=False)
    _estimates: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.names is None and (named := self.given_names):
            numbers = range(len(named) + 1, self.specification.most_classes + 1)
            object.__setattr__(self, "names", (*named, *map(str, numbers)))

    @property
    def given_names(self) -> tuple[str, ...]:
        """The names of the first classes, which known members or the results of tests give."""
        if is_named_by_tests(self.codebook, self.specification.classes):
            return CLASS_NAMES
        return structure_of(self.codebook).names

    def __getstate__(self) -> dict[str, Any]:
        """Leave the quantities out of a pickle, as they hold local functions. They are remade."""
        return {name: value for name, value in vars(self).items() if name != "quantities"}

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.convergence, self.run, self.specification, self.condition)

    @property
    def dataset(self) -> Dataset:
        """The coded data."""
        if self.respondents is None:
            raise InputError(
                "This fit was saved with rows=False, so it holds nothing about single respondents. "
                "Use predict() on their data, or a fit that was saved with its rows."
            )
        return self.respondents

    @property
    def class_counts(self) -> Integers:
        """The (chain, draw) number of classes in each draw."""
        return classes_by_draw(self.specification, self.run.draws)

    @cached_property
    def classes(self) -> pd.Index:
        count = self.condition or modal_count(self.class_counts)
        return pd.Index(self.names or list(range(1, count + 1)), name="class")

    @cached_property
    def at_count(self) -> Flags:
        """Whether each (chain, draw) draw has the number of classes that the tables describe."""
        return self.class_counts == len(self.classes)

    @cached_property
    def draws(self) -> Draws:
        """The pooled draws that have as many classes as the tables by class."""
        pooled = self.run.draws.pooled()
        return (pooled if self.at_count.all() else pooled[self.at_count.ravel()]).with_classes(
            len(self.classes)
        )

    @property
    def all_draws(self) -> Draws:
        """The pooled draws behind the results that are not by class."""
        return self.draws if self.condition else self.run.draws.pooled()

    @property
    def design_variance(self) -> DesignVariance:
        """The design variance, for any estimate that is computed from :attr:`draws`."""
        return DesignVariance.of(self.codebook, self.draws)

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """Every quantity that ``catalogue.py`` declares for this fit, by name."""
        totals = self.run.draws.influence.shape[-1]
        model = self.codebook, self.specification
        return declare(FitContext(*model, self.reference, self.share_influence, totals, self.draws))

    def summarise(self, quantity: Quantity, draws: Draws | None = None) -> pd.DataFrame:
        """Tabulate the mean, sd and interval of each entry of any quantity.

        They allow for any survey design, and withheld entries are blank. The pooled ``draws`` are
        by default :attr:`draws` for a quantity with a class axis, and otherwise :attr:`all_draws`.
        """
        if draws is None:
            draws = self.draws if quantity.class_axes else self.all_draws
        numbers = tables.summarise(quantity, draws, DesignVariance.of(self.codebook, draws))
        return self._labelled(quantity, numbers, COLUMNS)

    def estimates(self, name: str) -> pd.DataFrame:
        """Return a copy of the table of a declared quantity, which is computed only once."""
        if name not in self._estimates:
            self._estimates[name] = self.summarise(self.quantities[name])
        return self._estimates[name].copy()

    def inclusion(self, name: str) -> pd.Series:
        """Return the posterior means of a declared quantity of inclusion indicators."""
        quantity = self.quantities[name]
        means = quantity.values(self.all_draws).mean(axis=0)
        return self._labelled(quantity, means[..., None], ["inclusion"])["inclusion"]

    def _labelled(self, quantity: Quantity, numbers: Floats, columns: list[str]) -> pd.DataFrame:
        record = self.attachments.withheld
        return tables.labelled_table(quantity, numbers, columns, self.classes, record)

    @property
    def shares(self) -> pd.DataFrame:
        return self.estimates("share")

    @cached_property
    def share_influence(self) -> Floats | None:
        """The (total, class) centred totals for the shares' average over the rows' predictors.

        The run stores them for its modal number of classes, and for another number they are
        computed from the rows. Without the rows, their covariance is bounded by that of the shares
        p of a multinomial sample, (diag(p) - pp') / n, whose symmetric root then stands in for
        them.
        """
        stored, shares = self.run.share_influence, self.draws.shares.mean(axis=0)
        if stored is None or self.codebook.waves or stored.shape[1] == len(shares):
            return stored
        if self.respondents is not None:
            return share_influence(self.respondents, self.draws)
        covariance = (np.diag(shares) - np.outer(shares, shares)) / self.provenance.respondents
        return symmetric_root(covariance)

    @property
    def profiles(self) -> pd.DataFrame:
        return self.estimates("profile")

    @property
    def means(self) -> pd.DataFrame:
        return self.estimates("item_mean")

    @property
    def sds(self) -> pd.DataFrame:
        return self.estimates("sd")

    @property
    def correlations(self) -> pd.DataFrame:
        return self.estimates("correlation")

    @property
    def covariance_choice(self) -> pd.DataFrame:
        choice = self.choice.covariances if self.choice else None
        return covariance_table(choice, self.codebook, len(self.classes))

    @property
    def at_limits(self) -> pd.DataFrame:
        return self.summarise(limit_shares(self.codebook))

    @cached_property
    def adjustment(self) -> Adjusted | None:
        """The coefficients of the model with every term.

        If the fit was saved without them, they are drawn now from its rows.
        """
        if self.run.adjusted or self.respondents is None or not self.codebook.design.terms:
            return self.run.adjusted
        problem = build_problem(self.dataset, self.specification)
        return adjust(problem, self.run.draws, self.class_counts, None)

    @cached_property
    def adjusted(self) -> Draws:
        """Like :attr:`draws`, with coefficients from the model that has every predictor.

        Failing an :attr:`adjustment`, they are the draws that happen to include every term.
        """
        if self.draws.terms.all():
            return self.draws
        if self.adjustment is None:
            complete = self.draws.terms.all(axis=1)
            return self.draws[complete & (complete.sum() >= _FEWEST_COMPLETE)]
        present = self.at_count[:, self.adjustment.positions].ravel()
        return self.adjustment.of(self.run.draws).pooled()[present].with_classes(len(self.classes))

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._coefficient_table(self.adjusted)

    @property
    def selected_coefficients(self) -> pd.DataFrame:
        return self._coefficient_table(self.draws)

    @cached_property
    def units(self) -> dict[str, float]:
        """The step in each numeric predictor for which its effect is shown."""
        if self.respondents is None:
            return dict(self.attachments.units)
        return readable_units(self.respondents)

    @property
    def odds_ratios(self) -> pd.DataFrame:
        return self.in_units(self.coefficients)

    def in_units(self, coefficients: pd.DataFrame) -> pd.DataFrame:
        """Convert a table of coefficients to odds ratios for each term's step in :attr:`units`."""
        design = self.codebook.design
        return tables.ratio_table(coefficients, design, column_units(design, self.units))

    @property
    def transitions(self) -> pd.DataFrame:
        return self.estimates("transition")

    @property
    def wave_shares(self) -> pd.DataFrame:
        return self.estimates("wave_share")

    @property
    def transition_inclusion(self) -> pd.Series:
        return self.inclusion("transition_inclusion")

    @property
    def transition_odds_ratios(self) -> pd.DataFrame:
        design, slopes = self.codebook.waves.design, self.estimates("transition_coefficient")
        by_column = self.transition_inclusion.to_numpy()[tables.column_terms(design)]
        slopes["inclusion"] = by_column.repeat(len(self.classes) * (len(self.classes) - 1))
        return tables.ratio_table(slopes, design, column_units(design, self.units))

    @cached_property
    def labels(self) -> dict[str, str]:
        """The display names that the user gave."""
        given = LABELS.read(self.provenance.reading.get("labels"))
        return matched_labels(given, self.codebook, self.attachments) if given else {}

    @property
    def centres(self) -> Floats | None:
        """The respondents' mean of each column of the design, if that is needed and known."""
        return None if self.draws.terms.all() or not self.adjustment else self.adjustment.centres

    def _coefficient_table(self, draws: Draws) -> pd.DataFrame:
        design = self.codebook.design
        draws = tables.with_matching_intercepts(draws, design, self.reference, self.centres)
        table = self.summarise(self.quantities["coefficient"], draws)
        return tables.with_odds_ratios(table, design, self.predictor_inclusion.to_numpy())

    @property
    def design_effects(self) -> pd.DataFrame:
        """The design effects of the shares, and of the slopes in the model with every term."""
        entries, effects = [], [np.zeros(0)]
        if self.design_variance:
            entries = [(SHARE, label) for label in self.classes]
            effects.append(self._design_effects("share", self.draws).to_numpy())
        if self.design_variance and self.codebook.design.terms and len(self.adjusted):
            by_entry = self._design_effects("coefficient", self.adjusted)
            others = self.classes.delete(self.reference)
            slopes = [
                (label, column) for column in self.codebook.design.columns[1:] for label in others
            ]
            entries += [(column, label) for label, column in slopes]
            effects.append(by_entry[slopes].to_numpy())
        index = tables.ordered_index(entries, ["term", "class"])
        return self.blank(pd.DataFrame({"design_effect": np.concatenate(effects)}, index))

    def _design_effects(self, name: str, draws: Draws) -> pd.Series:
        quantity = self.quantities[name]
        values = quantity.values(draws)
        effects = DesignVariance.of(self.codebook, draws).design_effects(
            values, quantity.row_influence
        )
        return self._labelled(quantity, effects.reshape(*values.shape[1:], 1), [name])[name]

    @property
    def missing(self) -> pd.DataFrame:
        lacking, columns = self.provenance.missing, self.codebook.columns
        roles = ["item"] * len(self.codebook.items)
        roles += ["predictor"] * (len(columns) - len(roles))
        names = pd.Index([column.name for column in columns], name="column")
        table = pd.DataFrame({"role": roles}, names)
        if lacking is None and self.respondents is not None:
            lacking = missing_values(self.respondents)
        table["missing"] = pd.array([None] * len(names) if lacking is None else lacking, "Int64")
        return table.assign(share=table["missing"].astype(float) / self.provenance.respondents)

    def blank(self, table: Any) -> Any:
        """Copy an analysis's table or series by class, with the small classes' estimates blank."""
        return self.attachments.withheld.blank(table, self.classes)

    @property
    def item_inclusion(self) -> pd.Series:
        return self.inclusion("item_inclusion")

    @cached_property
    def item_inclusion_prior(self) -> pd.Series:
        """Each item's prior probability of inclusion, given which of the others are in."""
        probabilities = inclusion_given_others(
            self.codebook, self.specification.priors, self.all_draws.items
        )
        return pd.Series(probabilities, self.item_inclusion.index, name="prior")

    @property
    def predictor_inclusion(self) -> pd.Series:
        return self.inclusion("predictor_inclusion")

    @cached_property
    def predictor_inclusion_prior(self) -> pd.Series:
        specification = self.specification
        probability = (
            specification.priors.predictor_inclusion if specification.selects_predictors else 1
        )
        design, other = self.codebook.design, self.codebook.waves.design
        values = prior_inclusion(design, specification.keep, probability, other)
        return pd.Series(values.round(12), self.predictor_inclusion.index, name="prior")

    @property
    def class_choice(self) -> pd.DataFrame:
        return choice_tables.class_choice(self.choice, self.specification, len(self.classes))

    @property
    def solutions(self) -> pd.DataFrame:
        draws = self.draws
        items = [item.name for item in self.codebook.items]
        names = [str(label) if self.names else f"class {label}" for label in self.classes]
        return choice_tables.solutions(
            self.choice, signature(draws), draws.shares.mean(axis=0), names, items
        )

    @property
    def class_count(self) -> pd.Series:
        if self.specification.chosen or not self.codebook.samples_indicators:
            return _by_count(np.zeros(0))
        occupied = self.run.draws.occupied.ravel()
        least = len(self.classes) + 1
        return _by_count(np.bincount(occupied, minlength=least)[1:] / len(occupied))

    @property
    def plausible_counts(self) -> range:
        """The numbers of classes that the data leave open.

        For an inferred number, they span the most probable ones that hold 80% of its posterior.
        """
        fewest = most = len(self.classes)
        if not self.specification.fixed:
            ranked = self.class_count.sort_values(ascending=False, kind="stable")
            counts = ranked.index[ranked.cumsum().shift(fill_value=0.0) < _CREDIBLE]
            fewest, most = counts.min(), counts.max()
        elif self.choice and self.choice.route.plausible:
            fewest, most = self.choice.route.plausible
        return range(fewest, most + 1)

    @property
    def class_count_prior(self) -> pd.Series:
        self._needs("class_count_prior", "auto", "dp")
        if self.specification.chosen:
            return self.class_count
        process = self.specification.classes == "dp"
        size = self.provenance.respondents
        return _by_count(occupied_prior(self.specification.priors, size, process))

    @property
    def total_class_count(self) -> pd.Series:
        """The posterior of the number of classes G, counting the empty ones.

        Chains with predictors sample G. Collapsed chains sample only the number t that are
        occupied, so P(G | data) is the sum over t of P(t | data) P(G | t).
        """
        self._needs("total_class_count", "auto")
        if self.specification.chosen:
            return self.class_count
        if self.codebook.design.terms and not self.specification.two_steps:
            return _by_count(
                np.bincount(self.run.draws.total.ravel())[1:] / self.run.draws.total.size
            )
        occupied = self.class_count.to_numpy()
        terms = log_mixture_terms(self.specification.priors, self.provenance.respondents)[
            : len(occupied)
        ]
        odds = np.exp(terms - terms.max(axis=1, keepdims=True))
        return _by_count(occupied @ (odds / odds.sum(axis=1, keepdims=True)))

    @property
    def concentration(self) -> pd.Series:
        self._needs("concentration", "dp")
        return self.estimates("concentration").iloc[0]

    @property
    def class_evidence(self) -> float:
        return self.run.evidence

    @property
    def lacks_evidence(self) -> bool:
        named = structure_of(self.codebook).names
        is_in_question = self.specification.classes != 1 and len(named) < 2
        return is_in_question and self.class_evidence < ENOUGH

    @property
    def excluded(self) -> pd.DataFrame:
        return self.dataset.excluded.copy()

    @property
    def membership(self) -> pd.DataFrame:
        return self.by_row(self.dataset, self.wave_probabilities)

    @property
    def assigned(self) -> pd.Series:
        table = self.membership
        positions = np.where(table.isna().any(axis=1), -1, table.to_numpy().argmax(axis=1))
        labels = pd.array(list(self.classes), dtype="string" if self.names else "Int64")
        return pd.Series(labels.take(positions, allow_fill=True), table.index, name="class")

    @cached_property
    def wave_probabilities(self) -> Floats:
        """The (row used, wave, class) posterior probabilities that :attr:`membership` shows.

        Each is given all of the person's waves. A study of one time has one wave.
        """
        return self._owner.wave_probabilities if self._owner else self.classify(self.dataset)

    @property
    def probabilities(self) -> Floats:
        """The (row used, class) probabilities at the first wave."""
        return self.wave_probabilities[:, 0]

    @property
    def occasion_probabilities(self) -> Floats:
        """The (occasion, class) probabilities of the rows of ``dataset.occasions``."""
        return self.wave_probabilities[self.dataset.attended]

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """The (row used, completion) probability of each completion of a row's predictors."""
        if not self.dataset.completions.incomplete.any():
            return self.dataset.completions.averaging()
        return completed(self.dataset, self.draws)[0]

    @cached_property
    def group_membership(self) -> pd.DataFrame:
        return group_probabilities(self.dataset, self.draws)

    def classify(self, dataset: Dataset, draws: Draws | None = None) -> Floats:
        """Return the (row used, wave, class) probabilities of any rows with this codebook."""
        if not dataset.used.any():
            return np.zeros((0, dataset.codebook.waves.intervals + 1, len(self.classes)))
        # Large fits have narrow posteriors, so fewer draws give the same accuracy.
        return replace(Classifier.of(dataset), every_wave=True).mean(
            (draws or self.draws).thinned(2000 if self.provenance.rows_used < 50_000 else 100)
        )

    def by_row(self, dataset: Dataset, probabilities: Floats) -> pd.DataFrame:
        """Tabulate what `classify` returns, with blanks for the input rows that are not used."""
        return by_occasion(dataset, probabilities, self.classes)

    def with_codebook(self, codebook: Codebook) -> Self:
        """Replace the codebook, both here and in any rows."""
        rows = self.respondents and replace(self.respondents, codebook=codebook)
        return replace(self, codebook=codebook, respondents=rows)

    def with_reading(self, **options: Any) -> Self:
        """Replace some of the recorded options for reading the data."""
        reading = self.provenance.reading | options
        return replace(self, provenance=replace(self.provenance, reading=reading))

    def with_attached(self, **fields: Any) -> Self:
        """Replace some fields of the attachments."""
        return replace(self, attachments=replace(self.attachments, **fields))

    def _needs(self, name: str, *modes: str) -> None:
        if self.specification.classes not in modes:
            raise InputError(f"{name} needs a fit with classes={' or '.join(map(repr, modes))}.")


def _by_count(probabilities: Floats) -> pd.Series:
    counts = pd.RangeIndex(1, len(probabilities) + 1, name="classes")
    return pd.Series(probabilities, counts, name="probability")
