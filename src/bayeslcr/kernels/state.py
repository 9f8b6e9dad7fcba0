"""The arrays that kernels read and write, and the notation that all kernels use.

Sizes
    N   rows. A row may stand for several identical respondents, and has a weight w_i.
    W   waves, at each of which a row of a panel study has answers; otherwise 1. The arrays of
        answers then run over the N W *occasions*: see ``likelihood/panel/``.
    M   items.
    K   latent classes, indexed by k. (The manual writes G and g.)
    Y   the answers to one item.
    P   columns of the design matrix of the membership model, the intercept first.
    T   terms of that model. A term is a set of columns that is included or excluded whole.
    C   sufficient statistics of all the items together, indexed by c.

Sufficient statistics and natural parameters
    Every item is an exponential family. With s_ic the sufficient statistics of row i and eta_ck
    the natural parameters of class k, the likelihood of the row's answers in that class is

        log L_ik = sum_c s_ic eta_ck,

    apart from ``Rows.constants``. The log normalising constants are inside eta.

Item offsets
    Item j has the positions c from ``item_offsets[j]`` up to ``item_offsets[j + 1]``.

    - A coded (categorical or ordinal) item has one position at its offset, and then one for each
      answer, where s indicates that answer and eta is its log probability. A missing answer is
      coded -1, so it falls on the offset itself, where eta is 0. In sums of s over the rows, the
      offset holds the total of the item's answers instead.
    - A measured item has one position for each feature of its value y, such as (1, y, y^2). All
      its features are 0 if y is missing.
    - The effects of local dependence (a trait, pairs, direct effects and outliers) follow the
      items, in blocks that have offsets and count towards M as if they were further items: see
      ``likelihood/dependence_terms.py``. So do the correlations of normal items, in one block.
    - The coefficients of a panel study's transitions follow all those, in further blocks. So does
      the one block of a multilevel study's classes of groups.
    - Trajectories have no sufficient statistics, and eta holds their parameters themselves: see
      ``likelihood/curves/``.

The mixture
    With x_i the row's design and beta_k the class's coefficients, the prior class probabilities
    are pi_ik = softmax_k(x_i' beta_k). The log likelihood is sum_i w_i log sum_k pi_ik L_ik, and
    the responsibilities are r_ik = pi_ik L_ik / sum_h pi_ih L_ih. ``model/reference.py`` has all
    of this in plain NumPy.

Layout
    Classes run along the last axis, whose length is the class *capacity*: a multiple of the four
    lanes of a vector, and at least K. Sixteen rows side by side make a vector *block*. Blocked
    arrays have the shape (block, ..., 16), with zeros after the last row. A *chunk* is a range of
    blocks that one thread works through.
"""

from typing import NamedTuple

from bayeslcr.kernels.numerics.arrays import (
    ByteMatrix,
    ByteVector,
    Counter,
    Cube,
    FlagMatrix,
    FlagVector,
    IndexCube,
    IndexMatrix,
    IndexVector,
    IntegerMatrix,
    IntegerVector,
    Matrix,
    Number,
    SingleCube,
    SingleMatrix,
    SingleVector,
    Vector,
)
from bayeslcr.kernels.numerics.references import by_reference


@by_reference
class DependenceRows(NamedTuple):
    """The data and the design of a model with local dependence. Otherwise its arrays are empty.

    ``likelihood/dependence_terms.py`` defines clusters, states, patterns, units and table rows.
    """

    groups: ByteVector  # (N,) the row's level of the predictor that has direct effects
    # (N, cluster) the row's linear terms: its state's, or the last, which are zeros. It has no
    # columns without a trait.
    states: IndexMatrix
    lines: IndexVector  # the table rows that each row adds, end to end
    line_starts: IntegerVector  # (N + 1,) offsets into those
    outlier_log_likelihoods: Vector  # (N,) log U_i; empty in a model without outliers
    nodes: Matrix  # (2, Q) the trait's quadrature nodes and log weights; zeros if there is no trait
    cluster_starts: IntegerMatrix  # (cluster + 1, 2) each cluster's first state and first pattern
    state_positions: IntegerMatrix  # (state, item) the positions c of its answers, padded with -1
    pattern_starts: IntegerVector  # (pattern + 1,) offsets into ``pattern_states``
    pattern_states: IntegerVector  # the states that agree with each pattern
    measured: IntegerVector  # the indices of the measured items
    # The sparse map from effects to terms. An entry adds its multiplier times an effect to a term.
    entries: IntegerMatrix  # (entry, 4) the term's kind and unit, the effect's c, and if attenuated
    multipliers: Vector  # (entry,)
    group_count: int  # 0 in a model without local dependence
    first_direct: int  # the first block of effects that holds one item's direct effects


@by_reference
class CopulaRows(NamedTuple):
    """The D correlated normal items, if there are any: see ``likelihood/copula.py``.

    A *pattern* is a set of those items that some row lacks.
    """

    features: IntegerVector  # (D,) each item's first feature, among the F
    patterns: IntegerVector  # (block, 16) flattened; -1 for a complete row, and empty if all are
    pattern_starts: IntegerMatrix  # (pattern + 1, 2) offsets into ``missing`` and the covariances
    missing: IntegerVector  # each pattern's items in increasing order, end to end


@by_reference
class IncompleteRows(NamedTuple):
    """The completions of the rows that lack a predictor: see ``data/predictors/completions.py``.

    The l-th *layer* of a block holds the l-th completion of each of its rows, or padding with base
    0 where a row has no more. A block of complete rows has one layer. Arrays by completion are
    (layer, 16), flattened. The coefficients of the imputing regressions are stored end to end,
    each regression's as a (regressor, bin) matrix.
    """

    layers: IntegerVector  # (block + 1,) each block's first layer; all 0 if every row is complete
    design: Cube  # (layer, P, 16)
    regressors: Cube  # (layer, regressor, 16)
    bins: Cube  # (layer, regression, 16) the bin of the imputed predictor, a whole number
    base: Vector  # (completion,) the factor of its probability that no coefficient changes
    probabilities: Vector  # (completion,) given the known predictors, at the coefficients ``start``
    regressions: IntegerMatrix  # (regression, 4) its shape and offsets: see ``imputation_model.py``
    start: Vector  # (coefficient,) their mode given the predictors alone
    precisions: Vector  # (coefficient,) of their normal prior
    # (coefficient, dimension) for each regression, a square root of its approximate posterior
    # covariance. The columns span the coefficients that its scores allow, and any more are zero.
    roots: Matrix


@by_reference
class PanelRows(NamedTuple):
    """The waves of a panel study, and the Q predictors of its transitions.

    *Layers* hold the completions of people who lack such a predictor, as in `IncompleteRows`. If no
    predictor changes over time, the axis of intervals has length 1.
    """

    waves: int  # W
    intercept_matrices: int  # 1 if the transitions are constant, and otherwise W - 1
    layers: IntegerVector  # (block + 1,) each block's first layer
    probabilities: Vector  # (layer, 16) flattened; of each completion, given the known predictors
    design: Cube  # (layer, interval and Q, 16)
    mean_design: Cube  # (N, interval, Q) the mean over each person's completions
    mean_squares: Vector  # (Q,)
    collinearity: float  # the largest eigenvalue of the predictors' correlation matrix


@by_reference
class CurveRows(NamedTuple):
    """The visits of a study of trajectories: see ``likelihood/curves/`` and its ``common.py``.

    The l-th *layer* of a block holds each of its people's l-th visit, or zeros if they have none.
    """

    terms: int  # p, or 0 in any other kind of study
    items: IntegerMatrix  # (M, field) each item's sizes, and the positions c of its parameters
    types: IntegerVector  # (M,) each item's index among the registered types
    normal: IntegerVector  # the normal items
    others: IntegerVector  # the rest
    roles: ByteVector  # (C,) what each position holds
    root_positions: IntegerMatrix  # (D, E) the position of each entry of L, or -1
    nodes: Matrix  # (2, G) the nodes and their log weights
    # (block, ..., 16) by normal item: the lower triangle of the sums of products of (phi, y), and n
    moments: Cube
    layers: IntegerVector  # (block + 1,) each block's first layer; all 0 if every item is normal
    basis: Cube  # (layer, p, 16) phi
    responses: Cube  # (layer, other item by channel, 16)
    # No kernel reads the rest.
    start: Vector  # (C,) the mean of a random starting value
    start_sds: Vector  # (C,) its sd
    visits: Cube  # (N, visit, 1 + M) the time and the responses, with NaN where missing


@by_reference
class GroupRows(NamedTuple):
    """The G groups of a multilevel study: see ``likelihood/groups.py``."""

    classes: int  # H, or 0 in a model without classes of groups
    of_row: IntegerVector  # (block, 16) flattened; each row's group
    exponents: Vector  # (block, 16) flattened; w_i / W_g
    sizes: Vector  # (G,) the number of respondents, which is the sum of those
    weights: Vector  # (G,) W, padded with zeros to whole blocks
    runs: IntegerVector  # the first of each run of adjacent rows in one group, and then N


@by_reference
class Rows(NamedTuple):
    """The data. ``likelihood/emission.py`` describes the trie of answers."""

    answers: ByteMatrix  # (N W, coded item) counted from 0, with -1 for a missing answer
    design: Matrix  # (N, P); for a row that lacks a predictor, the mean over its completions
    known: ByteVector  # (N,) the row's class, or -1 if it is not known; empty if no row's is
    counts: IntegerVector  # (N,) the respondents in each row, each of whom has a class indicator
    weights: Vector  # (N,) w, the power to which each row's likelihood is raised
    constants: Vector  # (N,) the part of the log likelihood that no parameter changes
    item_offsets: IntegerVector  # (M + 1,) each item's first position, and then C
    families: IntegerVector  # (M,) each item's index among the registered families
    totals: Matrix  # (C, 1) sum_i w_i s_ic
    nodes: IndexMatrix  # (node, 2) each trie node's parent, and the position c of its answer
    leaves: IndexCube  # (block, set of items, 16) four times the row's leaf in the trie
    feature_positions: IntegerVector  # (F,) the positions c of the measured items' features
    features: Cube  # (block, F, 16) their sufficient statistics
    # (block, P, 16) the design again, EXCEPT that column 0 holds the weights w and not the
    # intercept's ones. Loops over its columns start at 1.
    design_blocks: Cube
    # (wide block, P, 64) the same for ``likelihood/single_precision/``; empty if that is not used
    single_design_blocks: SingleCube
    queue: IntegerMatrix  # (N, 2) for collapsed chains: each row in turn, and if it equals the last
    gram: Matrix  # (P, P) the weighted mean of x x'
    item_count: int  # the first so many of the M are items
    emission_count: (
        int  # the blocks up to here say how they depend, and the rest are the structure's
    )
    panel: PanelRows
    curves: CurveRows
    groups: GroupRows
    dependence: DependenceRows
    copula: CopulaRows
    incomplete: IncompleteRows


@by_reference
class PriorArrays(NamedTuple):
    """The prior, on the scale of ``Rows.design``.

    In each design column, the coefficient of the baseline class b and that of any other class k are

        beta_b ~ Normal(0, scale^2 / pinning),
        beta_k ~ Normal(mean + anchor beta_b, scale^2 / precision),

    where the scale is the column's in ``State.prior_scales``. With ``anchor = 1`` this is the
    paper's prior on contrasts, and beta_b is an auxiliary variable that the likelihood does not
    depend on. With ``anchor = 0``, the intercepts are instead logs of Gamma(``share``, 1) weights.

    Each chain has its own copy of the two arrays of hyperparameters, in which the learned items'
    entries follow its state: see ``learned_prior.py``.
    """

    hyperparameters: Vector  # (C,) those of included items, laid out as each family chooses
    excluded_hyperparameters: Vector  # (C,) the same for an item that is excluded
    learned: FlagVector  # (M,) whether the item's Dirichlet parameters are sampled
    sparse_inclusion: float  # the learned items' rate of inclusion is 0.5 or this, at even odds
    constants: Vector  # (M,) one more number for each item's family
    # The position c of each test's positive answer, if the prior is truncated to where the second
    # of two classes has more positive results: see ``restriction.py``. Otherwise it is empty.
    positives: IntegerVector
    strength: float  # the power of the items' priors: 1, or nearly 0 to maximise the likelihood
    item_odds: float  # the log prior odds of including an item
    excluded_evidence: Vector  # (M,) its log marginal likelihood when excluded, over any centre too
    mean: Vector  # (P,)
    precision: Vector  # (P,)
    baseline_precision: Vector  # (P,) the same as ``precision``, unless beta_b is auxiliary
    terms: IntegerVector  # (T + 1,) each term's first column, and then P
    needs: FlagMatrix  # (T, T) whether the row's term may be included only with the column's
    kept: FlagVector  # (T,) whether a term is always included
    mixed: FlagVector  # (T,) whether its scale is one of ``scale_choices``, and not just 1
    scale_choices: Vector  # equally likely, smallest first
    new_class_weights: Vector  # (capacity + 1,) a new class's prior weight when k are occupied
    term_odds: float  # the log prior odds of including a term
    anchor: float
    share: float  # the Dirichlet parameter of the class shares; 0 for the Dirichlet process
    max_classes: int
    shape: float  # of the Gamma prior on the concentration
    rate: float  # of the same


@by_reference
class State(NamedTuple):
    """A chain's current values, which kernels update in place.

    A kernel that changes an item's parameters must bring its natural parameters up to date.
    """

    parameters: Matrix  # (C + P, capacity) the items' free parameters, and then beta
    natural_parameters: Matrix  # (C, capacity) eta, which the families compute from those
    statistics: Matrix  # (C + P, capacity) the sums of s, and then of x, over each class's members
    labels: ByteVector  # (N,) the class indicators; meaningful where a row is one respondent
    items: FlagVector  # (M,) whether each is included
    columns: FlagVector  # (P,) whether each is included
    inclusion_penalties: Vector  # (M,) taken off direct effects' log odds, under a survey design
    prior_scales: Vector  # (P,) the prior scale of each column's term
    answer_centres: Vector  # (C,) the learned prior's centre m of each categorical item
    answer_precisions: Vector  # (2,) the learned prior's kappa for excluded and for included items
    imputation: Vector  # the coefficients of the regressions that impute missing predictors
    classes: Counter  # K
    baseline: Counter  # the class that an asymmetric prior singles out
    sweep: Counter  # the number of sweeps so far
    concentration: Number  # multiplies ``PriorArrays.new_class_weights``


@by_reference
class Tuning(NamedTuple):
    """The moves' settings. Kernels change them only in warm-up."""

    coefficient_step: Number  # the leapfrog step size for the coefficients alone
    # (P K, P K) the coefficients' information given the items' parameters, with the class
    # indicators summed out, over (column, class). If it is empty, the coefficients' move uses the
    # complete-data information.
    coefficient_information: Matrix
    joint_step: Number  # the step size for the coefficients and the items' parameters together
    joint_duration: Number  # the mean length of such a trajectory, in posterior sds
    joint_frequency: Number  # its mean angular frequency; 1 if the metric is the posterior's
    adaptation: Number  # the rate at which step sizes adapt; 0 after warm-up
    term_proposal_rates: Vector  # (T,) the probability that a sweep proposes to add or drop a term
    least_proposal_rate: Number  # the lowest that warm-up may set such a probability
    sizes: Vector  # (capacity,) the class sizes on which the joint move's metric is based
    # A sparse square root of the complete-data covariance of the items' parameters.
    metric_entries: Vector  # its nonzero entries
    metric_rows: IntegerVector  # their flat offsets in ``State.parameters``
    metric_columns: IntegerVector  # their columns, of which the last entry's is the highest
    # (direction, parameter) the directions in which the posterior is wider than that. They are
    # padded to a multiple of four, and the parameters to whole blocks.
    low_rank_metric: SingleMatrix
    effect_sds: Vector  # (C,) the complete-data sd of each effect of local dependence
    mode_jumps: Cube  # (mode, C + P, capacity) see ``moves/mode_jumps.py``


@by_reference
class DependenceWork(NamedTuple):
    """The buffers of a pass with local dependence: see ``likelihood/dependence_terms.py``.

    An axis of components runs over (class, quadrature node), padded to whole blocks.
    """

    shift_routines: IntegerMatrix  # (measured item, 2) the addresses of `shift` and `unshift`
    terms: Matrix  # (kind, unit + 1) what the effects add to the linear predictors
    term_gradient: Matrix  # the log likelihood's gradient in those
    state_probabilities: Matrix  # (group and state, component)
    table: Matrix  # (table row, component) log likelihoods, which a row of data adds up
    origin_peaks: Matrix  # (group, node) the origin's highest value over the classes
    origin_ratios: Matrix  # (group, component) exp(origin - peak)
    has_ratios: FlagVector  # (group,) whether there are those, and none is near underflow
    table_weights: Cube  # (chunk, table row, component) the posterior weight on each entry
    linear_terms: Matrix  # (group and state + 1, class + 1) c_uk for each class, and then slope_u
    linear_weights: Cube  # (chunk, the same) the gradient in each of those
    # (chunk, 16, component + class + 1) one block's likelihoods, and its sums of linear terms
    components: Cube
    inverse_likelihoods: Cube  # (chunk, 16, capacity) 1 / L_ik for those rows
    outlier_likelihoods: Matrix  # (chunk, 16) e U_i for those rows, on the same scale as L
    outlier_weights: Vector  # (chunk,) the posterior weight of the outliers
    node_shifts: Vector  # (Q,) one measured item's shift at each node, or the gradient in it
    state_counts: Matrix  # (state, component) the expected counts of one cluster's states
    cluster_counts: Vector  # (component,) their sum
    state_residuals: Vector  # (component,) one state's count, less its expectation given the sum


@by_reference
class CopulaWork(NamedTuple):
    """The buffers of a pass with correlated normal items: see ``likelihood/copula.py``."""

    means: Matrix  # (capacity, D)
    inverse_sds: Matrix  # (capacity, D)
    precisions: Cube  # (capacity, D, D) Q, the inverse of the correlation matrix R
    log_normalisers: Vector  # (capacity,) -log det(R) / 2
    covariances: Matrix  # (capacity, ...) each pattern's V, flattened, end to end
    log_determinants: Matrix  # (capacity, pattern) log det(Q_mm)
    scores: Cube  # (chunk, capacity, ...) one block's (D, 16) completed z, and then D of scratch


@by_reference
class PanelWork(NamedTuple):
    """The buffers of a pass over a panel study: see ``likelihood/panel/forward_backward.py``.

    A chunk's row holds the flattened array for one block, whose last axis is its sixteen people.
    """

    emission_pass: int  # for `pass_rows`: the routine that the emissions have without waves
    emit: int  # for `emit`
    tally: int  # for `tally`
    coefficients: Cube  # (matrix, capacity, capacity) see `tabulate_transitions`
    odds_ratios: Matrix  # (chunk, K K) what the predictors multiply the odds of each move by
    transitions: Matrix  # (chunk, completion interval K K) T
    emissions: Matrix  # (chunk, wave node class) e
    backward: Matrix  # (chunk, completion wave node class) B
    likelihoods: Matrix  # (chunk, class) L
    forward: Matrix  # (chunk, node class) F at one wave
    leaving: Matrix  # (chunk, node class) F e at that wave
    moves: Matrix  # (chunk, K K) xi / T, and then w xi
    posterior: Matrix  # (chunk, wave node class)
    sums: Matrix  # (chunk, ...) see `section_count`
    smoothed: Matrix  # (wave, ...) by row and class, the class probabilities given all the waves
    flows: Cube  # (interval, capacity, capacity) the expected numbers who make each move


@by_reference
class CurveWork(NamedTuple):
    """The buffers of a pass over trajectories. Those by chunk hold one block, flattened."""

    tabulate_nodes: int  # these three are for the interfaces of ``curves/quadrature.py``
    sum_over_nodes: int
    gradient_over_nodes: int
    routines: IntegerMatrix  # (other item, 2) for `node_likelihoods` and `node_gradient`
    parameters: Matrix  # (C, capacity) eta
    root: Matrix  # (D, E) L
    node_factors: Cube  # (other item, G, answer) exp(loading e)
    conditionals: Cube  # (2 other item, G, G) W, and its derivative
    residuals: Cube  # (chunk, class, ...) each normal item's e, and then R
    means: Cube  # (chunk, class, ...) mu, and then kappa
    products: Cube  # (chunk, class, ...) H L
    covariances: Cube  # (chunk, class, ...) S, and then log det S
    by_node: Cube  # (chunk, class by slot, ...) u's posterior, and each other item's l and h
    scratch: Matrix  # (chunk, ...)
    exchange: Matrix  # (chunk, 16) for a vector that is passed to a routine


@by_reference
class GroupWork(NamedTuple):
    """The buffers of a pass over a multilevel study."""

    emission_pass: int  # for `pass_rows`: the pass that the emissions make without groups
    has_odds: Counter  # whether that pass is to take its prior odds from ``odds``
    odds_ratios: Matrix  # (H, capacity) exp(theta)
    log_shares: Vector  # (H,) log omega
    shares: Vector  # (H,) omega
    likelihoods: Vector  # (block, H, 16) flattened; f_ih
    by_row: Vector  # (H, block, 16) flattened; what is passed between the rows and their groups
    posterior: Matrix  # (H, padded G) q
    log_likelihoods: Vector  # (G,) log f_g, until it is shared among the rows
    sizes: Vector  # (H,) sum_g W_g q_gh
    odds: Vector  # by row and class, sum_h q_gh pi_ihk / f_ih
    members: Matrix  # (H, capacity) sum_i w_i q_gh pi_ihk
    sums: Vector  # (2 H + P, class, 16) flattened
    scratch: Vector  # (3, class, 16) flattened


@by_reference
class SinglePrecisionWork(NamedTuple):
    """The buffers of a pass in single precision, whose vectors hold eight classes."""

    node_table: SingleVector  # (vector of classes, node, 8) each trie node's log likelihood
    node_sums: SingleMatrix  # (chunk, ...) the weight at each node, laid out in the same way
    by_position: SingleVector  # (C, 8) scratch, for natural parameters or sufficient statistics
    log_shares: SingleMatrix  # (chunk, class) log pi_k if there are no predictors, and otherwise 0
    scratch: SingleMatrix  # (chunk, ...) see ``likelihood/single_precision/single_pass.py``


@by_reference
class Work(NamedTuple):
    """One task's buffers, and the addresses of the routines that it calls.

    Arrays by row and class are (block, class, 16), flattened, with K padded to a multiple of four.
    """

    row_pass: int  # for `pass_rows`
    chunk_pass: int  # for `pass_chunk`
    completion_pass: int  # for `average_over_completions`; 0 unless some rows lack a predictor
    single_row_pass: int  # these two are for a SINGLE_PRECISION task. They are the same as the
    single_chunk_pass: int  # first two if the model has no pass in single precision.
    dependence: DependenceWork
    copula: CopulaWork
    panel: PanelWork
    curves: CurveWork
    groups: GroupWork
    single_precision: SinglePrecisionWork
    methods: IntegerMatrix  # (M, method) the addresses of the routines of each item's family

    # The inputs of a pass, which all its threads read.
    answer_factors: Vector  # (C, 4) exp(eta), or eta, for the four classes being tabulated
    node_table: Vector  # (vector of classes, node, 4) each trie node's likelihood, or its log
    feature_table: Matrix  # (F, capacity) the features' eta. `draw_labels` uses it as scratch.
    # (included column, capacity) beta_k - beta_0. If only the intercept is included, its row holds
    # the odds themselves and not their logs.
    log_odds: Matrix
    included_columns: IntegerVector  # (P,) their indices, from the front
    work_queue: IntegerVector  # see ``likelihood/chunk.py``
    stop: Counter  # nonzero to give up at once, leaving the state meaningless

    # Its results. Only a task with KEEP leaves the two arrays of probabilities whole.
    node_sums: Matrix  # (chunk, ...) sum of w r over the rows at each node, as ``node_table``
    sums: Matrix  # (chunk, ...) all other sums over rows: see ``likelihood/sums.py``
    prior_probabilities: Vector  # pi, by row and class
    responsibilities: Vector  # r, by row and class
    row_log_likelihoods: Vector  # unweighted
    prior_sizes: Vector  # (capacity,) sum_i w_i pi_ik
    posterior_sizes: Vector  # (capacity,) sum_i w_i r_ik
    statistics: Matrix  # (C, capacity) the expected sufficient statistics, sum_i w_i r_ik s_ic
    # (C, capacity) the log likelihood's gradient in eta. Without local dependence, it is a copy of
    # ``statistics``.
    likelihood_gradient: Matrix
    log_likelihood: Number  # as in the last move's `Outcome`
    # Set by a move that ends where its last pass kept the responsibilities, and cleared by every
    # pass. They are the state's for as long as ``log_likelihood`` is not NaN.
    has_responsibilities: Counter

    # For the rows that lack a predictor.
    completion_probabilities: Vector  # (completion,) given the row's known predictors
    completion_likelihoods: Vector  # (completion,) sum_k pi_k L_k, up to a factor for each row
    completion_scratch: Cube  # (chunk, (P + 1) capacity, 16)

    # The items' likelihood, stored while only the coefficients move.
    frozen: Vector  # L, by row and class
    log_scales: Vector  # by row, the log of a factor that was divided out of L, frozen or not
    frozen_sizes: Vector  # (capacity,) class sizes that depend on L alone
    is_frozen: Counter
