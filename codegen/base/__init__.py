"""What every stage shares: diagnostics, how they are shown, and the names of stubs.

Imports no other folder of codegen.
"""
