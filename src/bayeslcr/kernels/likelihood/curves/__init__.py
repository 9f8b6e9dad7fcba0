"""The emission of a study of trajectories: L_ik is the likelihood of all of person i's visits.

In class k, item j has at the standardised time z the linear predictor

    m_jk(z) = sum_d b_jkd phi_d(z),    d = 0, ..., p - 1,

which is a mean, a log rate or a log odds. The person's random effects are added to it, and visits
are independent given those. All classes share the distribution of the random effects.

The D random intercepts and slopes of the normal items are L x, for a standard normal x of E
dimensions, and are integrated out exactly. Any other item has a random intercept tau_j e_j, which
is summed over G evenly spaced nodes. A common factor u correlates those with each other and with
the normal items' effects: it is the last element of x, and has the correlation rho_j with e_j.

- ``normal_items.py`` has the normal items.
- ``coded_items.py``, ``count_items.py`` and ``censored_items.py`` have the others, given a node.
- ``quadrature.py`` sums those over their nodes, and over the factor's.
- ``curve_pass.py`` puts them together.

No item has sufficient statistics, so eta holds the parameters themselves, and the last stage of a
pass sums the gradient in them. By Fisher's identity, that is the posterior mean of the gradient
given the class and the random effects. Each lane of a vector holds a person.
"""
