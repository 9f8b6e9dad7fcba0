"""The works that a manuscript can cite."""

import re
from typing import NamedTuple


class Citation(NamedTuple):
    cited: str  # the authors, as the text names them
    year: int
    authors: str
    title: str  # empty for a book, whose title stands in place of a journal's
    journal: str
    pages: str

    @property
    def before(self) -> str:
        """The text that precedes the journal's name, which is set in italics."""
        return f"{self.authors} ({self.year}). {self.title and f'{self.title}. '}"

    @property
    def after(self) -> str:
        if not self.pages[0].isdigit():  # A book has its publisher there.
            return f". {self.pages}."
        return f", {self.pages.replace('-', chr(0x2013))}."


_JRSS = "Journal of the Royal Statistical Society, Series B"
_COMPUTING = "Statistics and Computing"

# fmt: off
_KNOWN = (
    Citation("Akaike", 1974, "Akaike, H.",
        "A new look at the statistical model identification",
        "IEEE Transactions on Automatic Control", "19(6), 716-723"),
    Citation("Bakk and Kuha", 2018, "Bakk, Z., & Kuha, J.",
        "Two-step estimation of models between latent classes and external variables",
        "Psychometrika", "83(4), 871-892"),
    Citation("Bauer and Curran", 2003, "Bauer, D. J., & Curran, P. J.",
        "Distributional assumptions of growth mixture models: Implications for overextraction of "
        "latent trajectory classes",
        "Psychological Methods", "8(3), 338-363"),
    Citation("Bolck, Croon and Hagenaars", 2004, "Bolck, A., Croon, M., & Hagenaars, J.",
        "Estimating latent structure models with categorical variables: One-step versus "
        "three-step estimators",
        "Political Analysis", "12(1), 3-27"),
    Citation("Cai, Campbell and Broderick", 2021, "Cai, D., Campbell, T., & Broderick, T.",
        "Finite mixture models do not reliably learn the number of components",
        "Proceedings of Machine Learning Research", "139, 1158-1169"),
    Citation("Collins and Lanza", 2010, "Collins, L. M., & Lanza, S. T.", "",
        "Latent class and latent transition analysis: With applications in the social, "
        "behavioral, and health sciences", "Wiley"),
    Citation("Gelman, Meng and Stern", 1996, "Gelman, A., Meng, X.-L., & Stern, H.",
        "Posterior predictive assessment of model fitness via realized discrepancies",
        "Statistica Sinica", "6(4), 733-760"),
    Citation("Giordano and Broderick", 2023, "Giordano, R., & Broderick, T.",
        "The Bayesian infinitesimal jackknife for variance",
        "arXiv", "2305.06466"),
    Citation("Hui and Walter", 1980, "Hui, S. L., & Walter, S. D.",
        "Estimating the error rates of diagnostic tests",
        "Biometrics", "36(1), 167-171"),
    Citation("Joseph, Gyorkos and Coupal", 1995, "Joseph, L., Gyorkos, T. W., & Coupal, L.",
        "Bayesian estimation of disease prevalence and the parameters of diagnostic tests in the "
        "absence of a gold standard",
        "American Journal of Epidemiology", "141(3), 263-272"),
    Citation("Kostoulas et al.", 2017,
        "Kostoulas, P., Nielsen, S. S., Branscum, A. J., Johnson, W. O., Dendukuri, N., "
        "Dhand, N. K., Toft, N., & Gardner, I. A.",
        "STARD-BLCM: Standards for the Reporting of Diagnostic accuracy studies that use Bayesian "
        "Latent Class Models",
        "Preventive Veterinary Medicine", "138, 37-47"),
    Citation("Lewandowski, Kurowicka and Joe", 2009, "Lewandowski, D., Kurowicka, D., & Joe, H.",
        "Generating random correlation matrices based on vines and extended onion method",
        "Journal of Multivariate Analysis", "100(9), 1989-2001"),
    Citation("Lukociene, Varriale and Vermunt", 2010,
        "Lukociene, O., Varriale, R., & Vermunt, J. K.",
        "The simultaneous decision(s) about the number of lower- and higher-level classes in "
        "multilevel latent class analysis",
        "Sociological Methodology", "40(1), 247-283"),
    Citation("Lumley and Scott", 2015, "Lumley, T., & Scott, A.",
        "AIC and BIC for modeling with complex survey data",
        "Journal of Survey Statistics and Methodology", "3(1), 1-18"),
    Citation("McLachlan", 1987, "McLachlan, G. J.",
        "On bootstrapping the likelihood ratio test statistic for the number of components in a "
        "normal mixture",
        "Journal of the Royal Statistical Society, Series C", "36(3), 318-324"),
    Citation("Muraki", 1992, "Muraki, E.",
        "A generalized partial credit model: Application of an EM algorithm",
        "Applied Psychological Measurement", "16(2), 159-176"),
    Citation("Muthén and Asparouhov", 2022, "Muthén, B., & Asparouhov, T.",
        "Latent transition analysis with random intercepts (RI-LTA)",
        "Psychological Methods", "27(1), 1-16"),
    Citation("Muthén and Shedden", 1999, "Muthén, B., & Shedden, K.",
        "Finite mixture modeling with mixture outcomes using the EM algorithm",
        "Biometrics", "55(2), 463-469"),
    Citation("Nagin", 2005, "Nagin, D. S.", "",
        "Group-based modeling of development", "Harvard University Press"),
    Citation("Neal", 2000, "Neal, R. M.",
        "Markov chain sampling methods for Dirichlet process mixture models",
        "Journal of Computational and Graphical Statistics", "9(2), 249-265"),
    Citation("Owens, Spirito and McGuinn", 2000, "Owens, J. A., Spirito, A., & McGuinn, M.",
        "The Children's Sleep Habits Questionnaire (CSHQ): Psychometric properties of a survey "
        "instrument for school-aged children",
        "Sleep", "23(8), 1043-1051"),
    Citation("Plummer", 2015, "Plummer, M.",
        "Cuts in Bayesian graphical models",
        _COMPUTING, "25(1), 37-43"),
    Citation("Qu, Tan and Kutner", 1996, "Qu, Y., Tan, M., & Kutner, M. H.",
        "Random effects models in latent class analysis for evaluating accuracy of diagnostic "
        "tests",
        "Biometrics", "52(3), 797-810"),
    Citation("Rao and Scott", 1984, "Rao, J. N. K., & Scott, A. J.",
        "On chi-squared tests for multiway contingency tables with cell proportions estimated "
        "from survey data",
        "The Annals of Statistics", "12(1), 46-60"),
    Citation("Savitsky and Toth", 2016, "Savitsky, T. D., & Toth, D.",
        "Bayesian estimation under informative sampling",
        "Electronic Journal of Statistics", "10(1), 1677-1708"),
    Citation("Schwarz", 1978, "Schwarz, G.",
        "Estimating the dimension of a model",
        "The Annals of Statistics", "6(2), 461-464"),
    Citation("Sclove", 1987, "Sclove, S. L.",
        "Application of model-selection criteria to some problems in multivariate analysis",
        "Psychometrika", "52(3), 333-343"),
    Citation("Scrucca et al.", 2016, "Scrucca, L., Fop, M., Murphy, T. B., & Raftery, A. E.",
        "mclust 5: Clustering, classification and density estimation using Gaussian finite "
        "mixture models",
        "The R Journal", "8(1), 289-317"),
    Citation("Stephens", 2000, "Stephens, M.",
        "Dealing with label switching in mixture models",
        _JRSS, "62(4), 795-809"),
    Citation("van de Schoot et al.", 2017,
        "van de Schoot, R., Sijbrandij, M., Winter, S. D., Depaoli, S., & Vermunt, J. K.",
        "The GRoLTS-checklist: Guidelines for reporting on latent trajectory studies",
        "Structural Equation Modeling", "24(3), 451-467"),
    Citation("Vehtari, Gelman and Gabry", 2017, "Vehtari, A., Gelman, A., & Gabry, J.",
        "Practical Bayesian model evaluation using leave-one-out cross-validation and WAIC",
        _COMPUTING, "27(5), 1413-1432"),
    Citation("Vehtari et al.", 2021,
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C.",
        "Rank-normalization, folding, and localization: An improved R-hat for assessing "
        "convergence of MCMC",
        "Bayesian Analysis", "16(2), 667-718"),
    Citation("Vuong", 1989, "Vuong, Q. H.",
        "Likelihood ratio tests for model selection and non-nested hypotheses",
        "Econometrica", "57(2), 307-333"),
    Citation("Vermunt", 2003, "Vermunt, J. K.", "Multilevel latent class models",
        "Sociological Methodology", "33(1), 213-239"),
    Citation("Wade and Ghahramani", 2018, "Wade, S., & Ghahramani, Z.",
        "Bayesian cluster analysis: Point estimation and credible balls",
        "Bayesian Analysis", "13(2), 559-626"),
    Citation("White, Wyse and Murphy", 2016, "White, A., Wyse, J., & Murphy, T. B.",
        "Bayesian variable selection for latent class analysis using a collapsed Gibbs sampler",
        _COMPUTING, "26(1-2), 511-527"),
)
# fmt: on


def cited_in(text: str) -> list[Citation]:
    """Return the works that a text cites, in alphabetical order."""
    return [
        work for work in _KNOWN if re.search(rf"{re.escape(work.cited)}('s?)? \(?{work.year}", text)
    ]
