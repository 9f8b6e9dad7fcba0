"""How often the checks of a panel study flag the true model, and each planted fault.

Run ``python validation/transition_checks.py``. Each data set has 500 people, three classes and six
yes-or-no items. About a third drop out, the more often the more they said yes at their last wave.
The data come from NumPy, and not from the package.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy.special import expit, logit, softmax

FIRST = np.array([0.5, 0.3, 0.2])
YES = np.array([[0.15] * 6, [0.8] * 3 + [0.2] * 3, [0.85] * 6])
MOVES = np.array([[0.75, 0.17, 0.08], [0.2, 0.6, 0.2], [0.1, 0.2, 0.7]])
OF_MOVERS = np.array([[0.5, 0.34, 0.16], [0.33, 0.34, 0.33], [0.17, 0.33, 0.5]])
SHIFTED, CLUSTER_SIZE = "q0", 10


@dataclass(frozen=True)
class Scenario:
    """How the data depart from the plain model, and the options with which they are fitted."""

    loading: float = 0.0  # of every item's log odds on a standard normal trait
    shift: float = 0.0  # in the first item's log odds, at every wave after the first
    stayers: float = 0.0  # the share who never move; the others move by `OF_MOVERS`
    slope: float = 0.0  # of the log odds of staying on x, which a fifth of the people lack
    clustered: bool = False  # whether people come in tens who share one history, with weights
    settings: dict = field(default_factory=dict)


SCENARIOS = {
    "true model": Scenario(),
    "true, with a predictor": Scenario(slope=1.5, settings={"transition_predictors": "x"}),
    "true, with a design": Scenario(clustered=True, settings={"clusters": "c", "weights": "w"}),
    "trait": Scenario(loading=1.0),
    "weak trait": Scenario(loading=0.6),
    "trait, modelled": Scenario(loading=1.0, settings={"trait": True}),
    "shifted item": Scenario(shift=1.0),
    "shifted item, modelled": Scenario(shift=1.0, settings={"direct": "wave"}),
    "movers and stayers": Scenario(stayers=0.5),
}


def simulated(rng, scenario, people, waves):
    """A long frame of the waves that people attended."""
    everyone, x = np.arange(people), rng.normal(size=people)
    matrix = OF_MOVERS if scenario.stayers else MOVES
    moves = softmax(np.log(matrix) + np.multiply.outer(scenario.slope * x, np.eye(3)), axis=-1)
    moves[rng.random(people) < scenario.stayers] = np.eye(3)
    classes = [rng.choice(3, people, p=FIRST)]
    for _ in range(1, waves):
        classes.append(rng.multinomial(1, moves[everyone, classes[-1]]).argmax(axis=1))
    log_odds = logit(YES)[np.transpose(classes)]
    log_odds += scenario.loading * rng.normal(size=(people, 1, 1))
    log_odds[:, 1:, 0] += scenario.shift
    answers, clusters = rng.random(log_odds.shape) < expit(log_odds), everyone // CLUSTER_SIZE
    if scenario.clustered:  # Half copy their cluster's first member, so each still fits the model.
        answers = answers[np.where(rng.random(people) < 0.5, clusters * CLUSTER_SIZE, everyone)]
    risk = expit(-2.9 - np.log((waves - 1) / 2) + 0.45 * answers.sum(axis=2))
    leaves = rng.random(risk.shape) < risk
    ids, times = np.nonzero(leaves.cumsum(axis=1) - leaves == 0)
    x[rng.random(people) < 0.2] = np.nan
    frame = pd.DataFrame(answers[ids, times].astype(int)).add_prefix("q")
    weights = rng.uniform(0.5, 2, people)
    return frame.assign(id=ids, wave=times + 1, x=x[ids], c=clusters[ids], w=weights[ids])


def replicate(name, people, waves, draws, seed):
    scenario = SCENARIOS[name]
    frame = simulated(np.random.default_rng([seed, waves]), scenario, people, waves)
    settings = {"id": "id", "wave": "wave", "classes": 3, "draws": draws, "seed": seed}
    checks = quiet_fit(frame, "q*", **settings, **scenario.settings).checks
    flagged = checks.waves.index[checks.waves["flagged"]]
    items = {item for check, item in flagged if check == "meaning"}
    return {
        "dropped out": 1 - np.sum(frame["wave"] == waves) / people,
        "stability": flagged.isin(["stability"], "check").any(),
        f"meaning of {SHIFTED}": SHIFTED in items,
        "of another": bool(items - {SHIFTED}),
        "history": flagged.isin(["history"], "check").any(),
        "pairs": checks.pairs["flagged"].any(),
        "total": checks.total_flagged,
    }


def main():
    parser = options(__doc__, replicates=20)
    parser.add_argument("--people", type=int, default=500)
    parser.add_argument("--waves", type=int, nargs="+", default=[3, 4])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    given = parser.parse_args()
    with workers(given) as executor:
        for waves in given.waves:
            sizes = given.people, waves, given.draws
            shares = {
                name: spread(executor, replicate, given.replicates, name, *sizes).mean()
                for name in given.scenarios
            }
            show(f"The share of data sets flagged, with {waves} waves", pd.DataFrame(shares).T)


if __name__ == "__main__":
    main()
