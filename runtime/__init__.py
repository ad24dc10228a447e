"""What generated modules need at run time. Private, except for `support`."""
