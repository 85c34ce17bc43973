"""What does this document say, and where? Readers turn bytes into blocks that know their place."""

from openbook.readers.formats import FormatReader, Reader
from openbook.readers.outline import Outline, Reading

__all__ = ["FormatReader", "Outline", "Reader", "Reading"]
