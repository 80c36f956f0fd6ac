"""A recorded number as text, for the chapters and the slides alike."""

from book.experiments import recorded


def quoted(reference: str) -> str:
    """`ch03_scaling/scaled/64/top_weight:.2f` is a path into the results, and a format."""
    path, _, spec = reference.partition(":")
    name, *keys = path.split("/")
    try:
        value = recorded(name)
        for key in keys:
            value = value[int(key)] if isinstance(value, list) else value[key]
        return format(value, spec)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise LookupError(f"No result {reference!r}: {error!r}") from error
