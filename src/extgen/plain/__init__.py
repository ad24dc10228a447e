"""Values as data that is fit for JSON. It may import `storage` and below."""
