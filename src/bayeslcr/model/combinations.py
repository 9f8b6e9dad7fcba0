"""Which features of a model can be combined. This is the one place that refuses a combination.

Any two features go together unless they are listed in `CONFLICTS`. ``docs/combinations.md`` shows
the same list, and a test keeps the two alike.
"""

from enum import Enum
from typing import NamedTuple

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError
from bayeslcr.families import FAMILIES
from bayeslcr.model.specification import Specification


class Feature(Enum):
    """A feature that conflicts with some other. Its value is its name in the manual."""

    POSTERIOR_OF_NUMBER = "`min_gain=0`"
    DIRICHLET_PROCESS = '`classes="dp"`'
    POLYA_GAMMA = '`sampler="polya-gamma"`'
    ONE_STEP = "predictors in one step"
    TWO_STEPS = "`steps=2`"
    BASELINE_PRIOR = "a prior with a baseline class"
    SELECTION_WITH_BASELINE = "selecting predictors under a prior with a baseline class"
    NON_CATEGORICAL_ITEM = "an item that is not categorical"
    MEASURED_ITEM = "a measured item"
    CORRELATED = '`covariance="shared"` or `"full"`'
    TRAIT = "`trait`"
    PAIRS = "`pairs`"
    DIRECT = "`direct`"
    OUTLIERS = "`outliers`"
    DESIGN = "a survey's design"
    KNOWN = "`known`"
    BOOTSTRAP = "`bootstrap`"
    COMMON_LOADING = '`trait="common"`'
    TESTS = "a study of tests"
    TEST_PRIORS = "priors on tests"
    SELECTION = "`select`"
    WAVES = "`wave`"
    TIME = "`time`"
    GROUPS = "`groups`"
    TWO_STAGE = "`two_stage`"


class Conflict(NamedTuple):
    """No feature among ``these`` can be used with any among ``those``."""

    these: tuple[Feature, ...]
    those: tuple[Feature, ...]
    reason: str
    remedy: str = "Leave out one of the two."


_UNKNOWN_NUMBER = (Feature.POSTERIOR_OF_NUMBER, Feature.DIRICHLET_PROCESS)
_WITHOUT_INDICATORS = (
    Feature.TRAIT,
    Feature.PAIRS,
    Feature.DIRECT,
    Feature.OUTLIERS,
    Feature.DESIGN,
    Feature.WAVES,
    Feature.TIME,
)
_CHOOSE_THE_NUMBER = (
    "Give a number of classes, or leave out min_gain= and classes= (--min-gain, --classes) to "
    "have one chosen by what each class adds."
)

CONFLICTS = (
    Conflict(
        _UNKNOWN_NUMBER,
        _WITHOUT_INDICATORS,
        "Sampling the number of classes needs each respondent's class, which such a fit sums out.",
        _CHOOSE_THE_NUMBER,
    ),
    Conflict(
        _UNKNOWN_NUMBER,
        (Feature.NON_CATEGORICAL_ITEM,),
        "Sampling the number of classes needs categorical items, whose parameters it sums out.",
        _CHOOSE_THE_NUMBER,
    ),
    Conflict(
        _UNKNOWN_NUMBER,
        (Feature.KNOWN,),
        "Sampling the number of classes needs them to be exchangeable, and named ones are not.",
        _CHOOSE_THE_NUMBER,
    ),
    Conflict(
        (Feature.DIRICHLET_PROCESS,),
        (Feature.ONE_STEP,),
        "The Dirichlet process takes no predictors.",
        "Use classes='auto' (--classes auto), or steps=2 (--steps 2).",
    ),
    Conflict(
        (Feature.POSTERIOR_OF_NUMBER,),
        (Feature.BASELINE_PRIOR,),
        "Such a prior singles out one class, so it needs a fixed number of classes.",
        _CHOOSE_THE_NUMBER,
    ),
    Conflict(
        (Feature.POLYA_GAMMA,),
        (*_WITHOUT_INDICATORS, Feature.CORRELATED, Feature.TWO_STEPS),
        "That step needs each respondent's class, which such a fit sums out.",
    ),
    Conflict(
        (Feature.TWO_STEPS,),
        (Feature.DIRECT,),
        "The first step keeps the predictors from the answers, and a direct effect joins them.",
    ),
    Conflict(
        (Feature.TWO_STEPS,),
        (Feature.KNOWN,),
        "Whose class is known may depend on the predictors, which the first step leaves out.",
    ),
    Conflict(
        (Feature.SELECTION_WITH_BASELINE,),
        (Feature.DESIGN,),
        "Under a design, the evidence for a predictor must treat all classes alike.",
        "Give select='items' (--select items).",
    ),
    Conflict(
        (Feature.OUTLIERS,),
        (Feature.MEASURED_ITEM,),
        "An outlier picks among an item's answers at random, and a measurement has no such list.",
        "Group its values into bands and make it ordinal, or leave out one of the two.",
    ),
    Conflict(
        (Feature.CORRELATED,),
        (Feature.TRAIT, Feature.PAIRS, Feature.DIRECT),
        "A fit has one model of the dependence within classes: a covariance matrix, or such terms.",
    ),
    Conflict(
        (Feature.BOOTSTRAP,),
        (Feature.DESIGN,),
        "The test simulates a simple random sample.",
        "Leave out the test: the gains, AIC and BIC allow for the design.",
    ),
    Conflict(
        (Feature.BOOTSTRAP,),
        (Feature.KNOWN,),
        "The test has no model of whose class becomes known.",
    ),
    Conflict(
        (Feature.COMMON_LOADING,),
        (Feature.MEASURED_ITEM,),
        "A measurement's loading is in its own units, and an answer's is in log odds.",
        "Give trait=True (--trait), for a loading each.",
    ),
    Conflict(
        (Feature.TESTS,),
        (Feature.SELECTION,),
        "A test that drops out has no accuracy, and a predictor that does joins the populations.",
        "Leave out select= (--select).",
    ),
    Conflict(
        (Feature.TESTS,),
        (Feature.TWO_STEPS,),
        "Differences in prevalence help to identify the accuracy, and the first step ignores them.",
        "Give steps=1 (--steps 1).",
    ),
    Conflict(
        (Feature.TESTS,),
        (Feature.DIRECT,),
        "A test with a direct effect has a different accuracy in each group.",
        "Fit each group by itself, with where= (--where).",
    ),
    Conflict(
        (Feature.TESTS,),
        (Feature.OUTLIERS,),
        "A random result is an error of the test, which its accuracy must count.",
    ),
    Conflict(
        (Feature.TEST_PRIORS,),
        (Feature.TRAIT, Feature.PAIRS),
        "The accuracy is then an average over the trait or the paired test, and not a parameter "
        "that can be given a Beta prior.",
    ),
    Conflict(
        (Feature.TEST_PRIORS,),
        (Feature.KNOWN,),
        "Both name the classes, and nothing says which of the known ones is the diseased.",
        "Give that column as one more test, with priors close to 1 such as (999, 1).",
    ),
    Conflict(
        (Feature.TEST_PRIORS,),
        (Feature.NON_CATEGORICAL_ITEM,),
        "A Beta prior is on a categorical item's own probability in each class.",
        "Leave out types= (--types).",
    ),
    Conflict(
        (Feature.WAVES,),
        (Feature.TWO_STEPS,),
        "The second step regresses one class for each person, and a person has one at each wave.",
        "Leave out steps= (--steps).",
    ),
    Conflict(
        (Feature.WAVES,),
        (Feature.KNOWN, Feature.TESTS),
        "That names one class for each person, and a person has one at each wave.",
    ),
    Conflict(
        (Feature.WAVES,),
        (Feature.OUTLIERS,),
        "Answers given at random at one wave can't be told from a move to another class and back.",
    ),
    Conflict(
        (Feature.WAVES,),
        (Feature.TWO_STAGE,),
        "That workflow counts the clusters in one partition of the people, who here change class.",
        "Use a plain fit, which chooses the number of classes.",
    ),
    Conflict(
        (Feature.TIME,),
        (Feature.TRAIT, Feature.PAIRS, Feature.CORRELATED),
        "Within a class of trajectories, answers depend on each other through the random effects.",
        "See random= (--random), and leave out the other.",
    ),
    Conflict(
        (Feature.TIME,),
        (Feature.DIRECT, Feature.OUTLIERS, Feature.TESTS),
        "That is about a distribution of answers which stays the same, and a curve's changes.",
    ),
    Conflict(
        (Feature.TIME,),
        (Feature.TWO_STAGE,),
        "That workflow first samples the number of classes, which such a fit cannot.",
        "Use a plain fit, which chooses the number of classes.",
    ),
    Conflict(
        (Feature.GROUPS,),
        (Feature.WAVES, Feature.TIME, Feature.TESTS),
        "Classes of groups are for a study of one time whose items are no diagnostic tests.",
        "Give that column in clusters= (--clusters) instead, which widens the intervals.",
    ),
    Conflict(
        (Feature.GROUPS,),
        (Feature.TWO_STEPS, Feature.TWO_STAGE),
        "A later stage would hold the classes of groups as they were without the predictors.",
    ),
)

# What is done with a model, and so is not in its specification.
_PROCEDURES = {
    Feature.BOOTSTRAP: "bootstrap= (--bootstrap)",
    Feature.TWO_STAGE: "two_stage (--two-stage)",
}


def features(codebook: Codebook, specification: Specification) -> dict[Feature, str]:
    """Return the features that a model has, each with the words that name it to its user."""
    has_predictors, two_steps = bool(codebook.design.terms), specification.two_steps
    has_baseline = has_predictors and not specification.priors.symmetric
    baseline = "the paper's prior, or a prior mean other than zero"
    found = {
        Feature.POSTERIOR_OF_NUMBER: (
            specification.infers_number and specification.classes == "auto",
            "min_gain=0 (--min-gain 0)",
        ),
        Feature.DIRICHLET_PROCESS: (
            specification.infers_number and specification.classes == "dp",
            "classes='dp' (--classes dp)",
        ),
        Feature.POLYA_GAMMA: (
            specification.sampler == "polya-gamma",
            "sampler='polya-gamma' (--sampler polya-gamma)",
        ),
        Feature.ONE_STEP: (has_predictors and not two_steps, "predictors= (--predictors)"),
        Feature.TWO_STEPS: (bool(codebook.terms) and two_steps, "steps=2 (--steps 2)"),
        Feature.BASELINE_PRIOR: (has_baseline and not two_steps, baseline),
        Feature.SELECTION_WITH_BASELINE: (
            has_baseline and specification.selects_predictors,
            f"Selection of predictors under {baseline},",
        ),
        Feature.COMMON_LOADING: (
            codebook.dependence.has_common_loading,
            "trait='common' (--trait common)",
        ),
        Feature.TESTS: (bool(codebook.tests), "A study of the accuracy of tests"),
        Feature.TEST_PRIORS: (codebook.tests.has_priors, "A prior on sensitivity or specificity"),
        Feature.SELECTION: (specification.select != "none", "select= (--select)"),
    }
    named = {feature: words for feature, (is_used, words) in found.items() if is_used}
    for option in codebook.dependence.options:
        named[Feature[option.upper()]] = f"{option}= (--{option})"
    if codebook.correlated:
        covariance = codebook.covariance
        named[Feature.CORRELATED] = f"covariance={covariance!r} (--covariance {covariance})"
    if codebook.waves:
        named[Feature.WAVES] = "wave= (--wave)"
    if codebook.growth:
        named[Feature.TIME] = "time= (--time)"
    if codebook.known:
        named[Feature.KNOWN] = "known= (--known)"
    if codebook.survey:
        named[Feature.DESIGN] = codebook.survey.spelled
    if codebook.multilevel:
        named[Feature.GROUPS] = named[Feature.DESIGN] = "groups= (--groups)"
    for item in codebook.items:
        words = f"the {item.type} item {quoted(item.name)}"
        if not FAMILIES[item.type].collapses:
            named.setdefault(Feature.NON_CATEGORICAL_ITEM, words)
        if item.measured:
            named.setdefault(Feature.MEASURED_ITEM, words)
    return named


def refusal(codebook: Codebook, specification: Specification, *procedures: Feature) -> str:
    """Describe the model's first conflict and its remedy, or return "" if it has none."""
    named = features(codebook, specification) | {each: _PROCEDURES[each] for each in procedures}
    for these, those, reason, remedy in CONFLICTS:
        this, that = ([named[one] for one in side if one in named] for side in (these, those))
        if this and that:
            return f"{this[0]} cannot be used with {that[0]}. {reason} {remedy}"
    return ""


def check_combination(
    codebook: Codebook, specification: Specification, *procedures: Feature
) -> None:
    """Raise an `InputError` if two of the model's features conflict."""
    if message := refusal(codebook, specification, *procedures):
        raise InputError(message)
