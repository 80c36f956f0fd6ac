"""Finding work that is alike, as evidence for a person to read. Nothing here changes a mark."""
