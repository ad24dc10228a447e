"""What generated modules need at run time. Private, except for `support`.

Its folders are layers, which docs/architecture.md lists in order.
"""

import os

__path__.append(os.path.join(__path__[0], "old_paths"))
