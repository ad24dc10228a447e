"""`Record`, and how one is made and pickled. It may import `fields` and below."""
