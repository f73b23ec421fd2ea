from . import core as core
from .data.dataset import Dataset as Dataset
from .data.loading import load_dataset as load_dataset
from .estimators.ial import IALClassifier as IALClassifier
from .estimators.ial import IALRegressor as IALRegressor
from .estimators.inclusive import InclusiveClassifier as InclusiveClassifier
from .estimators.multinet import MultiNetworkClassifier as MultiNetworkClassifier
from .estimators.multinet import MultiNetworkRegressor as MultiNetworkRegressor
from .estimators.network import NetworkClassifier as NetworkClassifier
from .estimators.network import NetworkRegressor as NetworkRegressor
from .ordering import Ranking as Ranking
from .ordering import SetScore as SetScore
from .ordering import order_features as order_features
from .recipes import MODERN as MODERN
from .recipes import THESIS as THESIS
from .recipes import Pace as Pace
from .recipes import Recipe as Recipe
from .storage import load as load
from .storage import save as save
from .study import Study as Study
from .study import open_study as open_study
from .study import run_study as run_study

__version__: str
