"""The build: from stubs to generated modules. Private."""
