"""Field types, which convert, check and explain. It may import `tree` and below."""
