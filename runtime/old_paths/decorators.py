from extgen.runtime.introspect.decorators import (
    Decorator,
    make_decorator,
    rewrap,
    unwrap,
)
