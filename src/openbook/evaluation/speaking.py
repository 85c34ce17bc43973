"""The book's language model with nothing around it: no retrieval, no threshold and no check."""

from collections.abc import Sequence
from dataclasses import dataclass

from openbook.answering import Pipeline
from openbook.models.chat import Reply, estimated_tokens
from openbook.models.chat.fencing import inert
from openbook.models.chat.reply import prompt_room

_FRAME = 30  # Tokens for what stands around the texts.


@dataclass(frozen=True)
class Speaker:
    pipeline: Pipeline

    def say(self, task: str, texts: Sequence[str] = ()) -> str:
        """As many of the texts as fit come before the task."""
        model, generator = self.pipeline.model, self.pipeline.generator
        count, room = (estimated_tokens, prompt_room(model)) if model else (generator.count_tokens, generator.window)
        context, room = "\n\n".join(texts), room - _FRAME - count([task])[0]
        while context and (tokens := count([context])[0]) > room:
            context = context[: max(len(context) * room // tokens - 1, 0)]
        prompt = f"{context}\n\n{task}".strip()
        return (
            Reply(model, [{"role": "user", "content": inert(prompt)}]).text()
            if model
            else generator.generate(prompt).text
        )

    def answer(self, question: str, texts: Sequence[str] = ()) -> str:
        return self.say(f"Answer this question in a few words: {question}", texts)
