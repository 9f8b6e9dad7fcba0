from . import cshq as cshq
from . import datasets as datasets
from .api.comparing import compare as compare
from .api.fitting import fit as fit
from .api.results import Fit as Fit
from .api.results import load as load
from .api.workflow import TwoStage as TwoStage
from .api.workflow import two_stage as two_stage
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import InputError as InputError
from .model.priors import Priors as Priors
from .model.simulation import Scenario as Scenario
from .model.simulation import chinese_restaurant as chinese_restaurant
from .model.simulation import expected_classes as expected_classes
from .model.simulation import simulate as simulate
from .model.true_curves import Curve as Curve
from .model.true_curves import TrajectoryScenario as TrajectoryScenario
from .posterior.partitions.distances import adjusted_rand_index as adjusted_rand_index
from .posterior.partitions.distances import variation_of_information as variation_of_information

__version__: str
