"""What do these passages say in answer to the question, and where exactly?"""

from openbook.answering.builtin import Answerer

__all__ = ["Answerer"]
