"""Names that users write in strings."""


def as_identifier(name: str) -> str:
    """The name as Python reads it in source, where a micro sign is a Greek mu."""
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize("NFKC", name)
