"""A whole term: who is who across its graded folders, and what their grades add up to."""
