"""Names that users write in strings."""

import unicodedata


def as_identifier(name: str) -> str:
    """The name as Python reads it in source, where a micro sign is a Greek mu."""
    return name if name.isascii() else unicodedata.normalize("NFKC", name)
