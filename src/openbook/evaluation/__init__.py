"""How good are the answers on these questions, and which settings make them better?"""

from openbook.evaluation.cases import Case, load_cases
from openbook.evaluation.corpus import open_set
from openbook.evaluation.exporting import triples
from openbook.evaluation.report import report_page
from openbook.evaluation.running import evaluate
from openbook.evaluation.runs import Run, compare
from openbook.evaluation.tuner import tune
from openbook.evaluation.writing import write_questions

__all__ = [
    "Case",
    "Run",
    "compare",
    "evaluate",
    "load_cases",
    "open_set",
    "report_page",
    "triples",
    "tune",
    "write_questions",
]
