"""The sentences of a methods section on the sampler, and on the run and its convergence."""

from bayeslcr.data.item_types import DEFAULT_TYPE, type_name
from bayeslcr.data.text import counted
from bayeslcr.families import FAMILIES
from bayeslcr.posterior.convergence.diagnostics import sampled_probabilities
from bayeslcr.posterior.convergence.rule import LEAST_ESS, MOST_ERROR, MOST_RHAT
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.model_parts import items_by_type, regression_terms, selects_items
from bayeslcr.report.prior_methods import learns_prior, mixes_scales
from bayeslcr.report.wording import probability, series


def sampler_methods(posterior: Posterior) -> list[str]:
    specification = posterior.specification
    terms = regression_terms(posterior) if not specification.two_steps else ()
    kinds = list(items_by_type(posterior))
    conjugate = [kind for kind in kinds if FAMILIES[kind].conjugate]
    others = [kind for kind in kinds if kind not in conjugate]
    parameters = "answer probabilities" if kinds == [DEFAULT_TYPE] else "the items' parameters"
    if not posterior.codebook.samples_indicators:
        moves = ["Hamiltonian Monte Carlo"]
        moves += ["reversible jumps for item inclusion"] * (
            selects_items(posterior) and not posterior.codebook.survey
        )
        summed = f"{' and '.join(moves)}{',' * (len(moves) > 1)} with the labels summed out"
        summed += " by the forward-backward recursion" * bool(posterior.codebook.waves)
        return [_sampled_by([summed, *_other_moves(posterior)])]
    is_direct = specification.most_classes == 1 and not learns_prior(posterior)
    if is_direct and kinds == [DEFAULT_TYPE]:
        return ["The answer probabilities were drawn from their Dirichlet posteriors."]
    if is_direct and not others:
        return ["The items' parameters were drawn directly from their posteriors."]
    gibbs = specification.sampler == "polya-gamma"
    selects = selects_items(posterior)
    drawn = ["class labels"] if specification.most_classes > 1 else []
    if conjugate:
        drawn.append(f"the parameters of {series(conjugate)} items" if others else parameters)
    steps = []
    if not specification.fixed and not terms:
        steps.append("collapsed Gibbs steps for class labels (Neal 2000)")
    elif drawn:
        steps.append(f"Gibbs steps for {series(drawn)}")
    if others:
        steps.append(
            "Metropolis-Hastings steps from a Laplace approximation for the parameters "
            f"{'and inclusion ' if selects else ''}of {series(map(type_name, others))} items"
        )
    if not specification.fixed:
        steps.append("split-merge moves by sequential allocation")
        if terms:
            steps.append("births and deaths of classes")
    if gibbs and terms:
        steps.append("Pólya-Gamma Gibbs steps for the coefficients")
    jointly = specification.fixed and specification.most_classes > 1
    if not gibbs and (terms or jointly):
        moved = ["coefficients" if terms else "class shares"]
        if jointly:
            moved.append(parameters)
        steps.append(f"Hamiltonian Monte Carlo for {series(moved)} with the labels summed out")
    if jointly and not gibbs and (specification.priors.symmetric or not terms):
        steps.append("Metropolis steps that redraw a class from the prior")
    if selects and conjugate:
        which = f"the inclusion of {series(conjugate)} items" if others else "item inclusion"
        steps.append(f"collapsed Gibbs steps for {which}")
    return [_sampled_by([*steps, *_other_moves(posterior)])]


def _other_moves(posterior: Posterior) -> list[str]:
    specification, terms = posterior.specification, regression_terms(posterior)
    steps = ["reversible jumps for direct effects"] if posterior.codebook.dependence.direct else []
    if learns_prior(posterior):
        steps.append("Metropolis steps for the prior's centres and precision")
    if terms and specification.two_steps:
        steps.append("in the second step, Hamiltonian Monte Carlo for the coefficients")
    if terms and posterior.codebook.distribution.learned:
        steps.append("Hamiltonian Monte Carlo for the distribution of missing predictors")
    if terms and specification.selects_predictors and not posterior.codebook.survey:
        steps.append("reversible jumps for predictor inclusion")
    if mixes_scales(specification.priors, terms):
        steps.append("Gibbs and Metropolis steps for the scales of the coefficients' priors")
    return steps


def _sampled_by(steps: list[str]) -> str:
    listed = "; and ".join(filter(None, ["; ".join(steps[:-1]), steps[-1]]))
    return f"The posterior was sampled by Markov chain Monte Carlo, using {listed}."


def run_methods(posterior: Posterior) -> list[str]:
    run = posterior.run
    specification = posterior.specification
    if specification.fixed and posterior.choice:
        start = "started from the mode that a search found to have the most posterior mass"
    elif specification.fixed:
        start = "started from the best of several searches for a mode"
    elif specification.chains > 1:
        start = "started from many classes or from one"
    else:
        start = "started from many classes"
    thinning = f", one in every {run.thin:,} sweeps," if run.thin > 1 else ""
    each = f"Each of {specification.chains} chains" if specification.chains > 1 else "One chain"
    is_shared = specification.fixed and posterior.choice and specification.chains > 1
    shared = ", of which the chains shared the first three fifths" if is_shared else ""
    sentences = [
        f"{each} {start}, and ran {counted(run.sweeps, 'sweep')} after a warm-up of "
        f"{run.warmup:,}{shared}; its last {counted(run.kept, 'draw')}{thinning} "
        f"{'were' if run.kept > 1 else 'was'} kept (seed {specification.seed})."
    ]
    if posterior.choice and posterior.choice.alternatives:
        sentences.append(
            "The posterior was restricted to the neighbourhood of that mode, which by Laplace's "
            f"method held {probability(posterior.solutions['weight'].iloc[0])} of the mass of the "
            "modes found."
        )
    if run.restarts:
        sentences.append(
            f"A chain in a far worse mode was restarted {counted(run.restarts, 'time')}, and its "
            "earlier draws were discarded."
        )
    criteria = []
    if posterior.convergence["mcse"].isna().any():
        criteria.append(f"rank-normalised R-hat (Vehtari et al. 2021) at most {MOST_RHAT}")
        criteria.append(f"a bulk effective sample size of at least {LEAST_ESS}")
    if probabilities := sampled_probabilities(posterior.convergence):
        criteria.append(f"Monte Carlo error under {MOST_ERROR} for {probabilities}")
    rule = series(criteria)
    if not posterior.diagnostics.converged:
        return [*sentences, f"The run did NOT converge; the criteria included {rule}."]
    lead = "Sampling went on until it reached" if run.cap else "The run reached"
    return [*sentences, f"{lead} {rule}."]
