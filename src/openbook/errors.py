"""Every error that openbook raises on purpose."""


class OpenbookError(Exception):
    """The root of them all. Its message is one line that names the cause and, where there is one, the remedy."""


class UsageError(OpenbookError, ValueError):
    """An argument makes no sense, such as an empty question or an unknown filter key."""


class NotFoundError(OpenbookError):
    """A path, source, document or index does not exist."""


class ReadError(OpenbookError):
    """A document cannot be read. Indexing reports it as a problem, and goes on."""


class NotADocumentError(ReadError):
    """A file turns out to be a program, a key or the like. Indexing reports it as skipped."""


class SourceOfflineError(OpenbookError):
    """A source cannot be reached for now. What was read from it is kept."""


class ModelError(OpenbookError):
    """A model cannot be downloaded, is not supported, or fails."""


class UnsupportedArchitectureError(ModelError):
    """A sound model that only the `sentence-transformers` extra can run."""


class PromptTooLongError(ModelError):
    """A model refuses a text that does not fit its window."""


class StoppedError(OpenbookError):
    """The caller set the `stop` event."""


class StoreError(OpenbookError):
    """The index cannot be opened, read or written."""


class DamagedError(StoreError):
    """A part of the index that is derived from its text makes no sense. Unless it is read-only, it is rebuilt."""


class BrokenRecordError(StoreError):
    """Something that was stored makes no sense, and nothing is left to rebuild it from."""


class MissingStageError(StoreError):
    """The index is read with a reader or chunker of the user's own, which this process was not given."""


class BusyError(StoreError):
    """Another writer has held the index for too long."""
