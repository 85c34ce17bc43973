"""Chat models: one small protocol, and a module for each provider's API."""

from openbook.models.chat.protocol import ChatModel, Ending, Message, estimated_tokens
from openbook.models.chat.reply import Reply

__all__ = ["ChatModel", "Ending", "Message", "Reply", "estimated_tokens"]
