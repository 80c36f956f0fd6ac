"""The book as one PDF. It is here, and not in `course`, because it needs packages that a student lacks."""
