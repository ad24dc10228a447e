from extgen.runtime.tree.exact import Exact
