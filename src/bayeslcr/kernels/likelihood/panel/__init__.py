"""The pass over the people of a panel study, whose classes follow a Markov chain over W waves.

A row of the data is a person, and an *occasion* is a person at a wave. With e_t(k) the likelihood
of the answers at wave t in class k, which is 1 at a missed wave, and T_t(h, k) the probability of
moving from class h at wave t to class k at wave t + 1,

    L_k = the sum over z_2, ..., z_W of  e_1(k) prod_t T_t(z_t, z_t+1) e_t+1(z_t+1),  with z_1 = k,

is the likelihood of all of a person's answers given their first class. So the mixture of
``structure.py`` applies to the first class unchanged, with its predictors and their imputation.

Two things may be unknown that hold for all of a person's waves: the node n of their trait, and the
completion m of their missing predictors of the transitions. L is then the weighted sum over both.

- ``transitions.py`` computes T, and turns the sums of a pass into statistics and gradients.
- ``forward_backward.py`` has the two recursions.
- ``occasions.py`` applies each kind of emission to a block of occasions.
- ``panel_pass.py`` puts those together.
- ``paths.py`` draws each person's classes at all the waves.

The occasions of a block of people at wave t are the block (people's block) W + t of the arrays
that the emissions read.
"""
