from . import core as core
from .data.dataset import Dataset as Dataset
from .estimators.ial import IALClassifier as IALClassifier
from .estimators.ial import IALRegressor as IALRegressor
from .estimators.inclusive import InclusiveClassifier as InclusiveClassifier
from .estimators.multinet import MultiNetworkClassifier as MultiNetworkClassifier
from .estimators.multinet import MultiNetworkRegressor as MultiNetworkRegressor
from .estimators.network import NetworkClassifier as NetworkClassifier
from .estimators.network import NetworkRegressor as NetworkRegressor
from .ial.orders import order_features as order_features
from .ial.recipes import MODERN as MODERN
from .ial.recipes import THESIS as THESIS
from .io.loading import load_dataset as load_dataset
from .io.models.archive import load as load
from .io.models.archive import save as save
from .io.onnx.export import to_onnx as to_onnx
from .model.deep import Deep as Deep
from .model.deep import Shares as Shares
from .model.recipe import Pace as Pace
from .model.recipe import Recipe as Recipe
from .ordering.ranking import Ranking as Ranking
from .ordering.ranking import SetScore as SetScore
from .study.running import Study as Study
from .study.running import open_study as open_study
from .study.running import run_study as run_study

__version__: str
