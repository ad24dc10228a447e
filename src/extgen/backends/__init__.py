"""All that is known of each framework's tensors, behind one `Backend`."""
