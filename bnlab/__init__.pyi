from . import plots
from .classifiers.auto.estimator import AutoNetwork
from .classifiers.base import BayesClassifier
from .classifiers.discretiser import Discretiser
from .classifiers.ensemble.estimator import NetworkEnsemble
from .classifiers.explaining.explanation import Explanation
from .classifiers.explaining.summary import Summary
from .classifiers.graph_classifier import GraphClassifier
from .classifiers.models.aode import A2DE, AODE, WeightedAODE
from .classifiers.models.baselines import MajorityClass, OneR
from .classifiers.models.given_graph import NetworkClassifier
from .classifiers.models.hidden_nb import HiddenNaiveBayes
from .classifiers.models.joined_nb import JoinedNaiveBayes
from .classifiers.models.kdb import KDB, SelectiveKDB
from .classifiers.models.multinet import Multinet
from .classifiers.models.naive_bayes import NaiveBayes
from .classifiers.models.searched import BAN, UnrestrictedNetwork
from .classifiers.models.selective_nb import SelectiveNaiveBayes
from .classifiers.models.subsumption_aode import SubsumptionAODE
from .classifiers.models.tan import FAN, TAN
from .classifiers.models.weighted_nb import WeightedNaiveBayes
from .classifiers.sequences import SequenceClassifier
from .classifiers.specs import make_classifier
from .classifiers.training import Training, conditional_dependence
from .clustering.latent_class import LatentClass
from .data.dataset import Dataset
from .data.partitions import Chunks
from .decisions.diagram import InfluenceDiagram
from .decisions.solution import Solution
from .distributions.deterministic import Deterministic
from .distributions.noisy_gates import NoisyMax, NoisyOr
from .distributions.parametric import DiscreteNode, NumericNode
from .distributions.smoothing import Backoff, BDeu, MEstimate
from .distributions.softmax import Softmax
from .drawing.drawing import Drawing, draw
from .dynamic.network import DynamicNetwork
from .dynamic.slices import Lag
from .dynamic.tracking import Tracker
from .errors import BnlabError, BnlabWarning
from .experiments.compare import compare
from .experiments.comparison import Comparison
from .experiments.decomposition import bias_variance
from .experiments.recovery import score_recovery
from .experiments.significance.ranking import Ranking, rank_models
from .experiments.study.result import StudyResult
from .experiments.study.run import run_study
from .explorer.page import Explorer, explore
from .formats.saved import load_classifier
from .formats.tables.builtin import load_dataset
from .formats.tables.reader import open_table, read_table
from .graph.adjustment import AdjustmentSets, adjustment_sets
from .graph.dag import DAG
from .graph.equivalence import CPDAG, compare_arcs, cpdag, structural_hamming_distance
from .graph.separation import d_separated, markov_blanket
from .learning.bootstrap import ArcConfidence, bootstrap_structure
from .learning.checking import StructureCheck, arc_strengths, check_structure, independence_test
from .learning.evidence import learn_cpdag
from .learning.independence import Hypothesis, IndependenceTest
from .learning.problem import SearchProblem
from .learning.scores import Score
from .learning.scoring import score_structure
from .learning.structure import learn_structure
from .network.analysis.divergence import kl_divergence
from .network.analysis.findings import Findings
from .network.answers import (
    Assignment,
    EliminationPlan,
    Estimate,
    GaussianMixture,
    JointMixture,
    Mixture,
)
from .network.evidence import ImpossibleEvidenceError
from .network.fit_em import EMResult, fit_em
from .network.inference.base import Inference
from .network.inference.estimating import Approximate
from .network.network import Annotation, Network
from .registry import load_plugin, register

__version__: str

__all__ = [
    "A2DE",
    "AODE",
    "BAN",
    "CPDAG",
    "DAG",
    "FAN",
    "KDB",
    "TAN",
    "AdjustmentSets",
    "Annotation",
    "Approximate",
    "ArcConfidence",
    "Assignment",
    "AutoNetwork",
    "BDeu",
    "Backoff",
    "BayesClassifier",
    "BnlabError",
    "BnlabWarning",
    "Chunks",
    "Comparison",
    "Dataset",
    "Deterministic",
    "DiscreteNode",
    "Discretiser",
    "Drawing",
    "DynamicNetwork",
    "EMResult",
    "EliminationPlan",
    "Estimate",
    "Explanation",
    "Explorer",
    "Findings",
    "GaussianMixture",
    "GraphClassifier",
    "HiddenNaiveBayes",
    "Hypothesis",
    "ImpossibleEvidenceError",
    "IndependenceTest",
    "Inference",
    "InfluenceDiagram",
    "JoinedNaiveBayes",
    "JointMixture",
    "Lag",
    "LatentClass",
    "MEstimate",
    "MajorityClass",
    "Mixture",
    "Multinet",
    "NaiveBayes",
    "Network",
    "NetworkClassifier",
    "NetworkEnsemble",
    "NoisyMax",
    "NoisyOr",
    "NumericNode",
    "OneR",
    "Ranking",
    "Score",
    "SearchProblem",
    "SelectiveKDB",
    "SelectiveNaiveBayes",
    "SequenceClassifier",
    "Softmax",
    "Solution",
    "StructureCheck",
    "StudyResult",
    "SubsumptionAODE",
    "Summary",
    "Tracker",
    "Training",
    "UnrestrictedNetwork",
    "WeightedAODE",
    "WeightedNaiveBayes",
    "adjustment_sets",
    "arc_strengths",
    "bias_variance",
    "bootstrap_structure",
    "check_structure",
    "compare",
    "compare_arcs",
    "conditional_dependence",
    "cpdag",
    "d_separated",
    "draw",
    "explore",
    "fit_em",
    "independence_test",
    "kl_divergence",
    "learn_cpdag",
    "learn_structure",
    "load_classifier",
    "load_dataset",
    "load_plugin",
    "make_classifier",
    "markov_blanket",
    "open_table",
    "plots",
    "rank_models",
    "read_table",
    "register",
    "run_study",
    "score_recovery",
    "score_structure",
    "structural_hamming_distance",
]
