"""What stubs are written with, and what they declare."""
