"""What do these passages say in answer to the question, and where exactly? Start at `pipeline.py`."""

from openbook.answering.exploring import Limits
from openbook.answering.pipeline import Asking, Pipeline

__all__ = ["Asking", "Limits", "Pipeline"]
