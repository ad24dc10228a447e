"""Decorators and throwaway modules for the tests of introspection."""

import functools
import importlib.util
import textwrap

from extgen.decorators import Decorator, make_decorator


def transparent(target, **options):
    def wrapper(*args, **kwargs):
        return wrapper.__wrapped__(*args, **kwargs)

    return make_decorator(target, wrapper, **options)


def forwarding(target, **options):
    return Decorator("forwarding", target, **options)


def plain_wraps(target):
    @functools.wraps(target)
    def wrapper(*args, **kwargs):
        return target(*args, **kwargs)

    return wrapper


BOTH_KINDS = [transparent, forwarding]


def load_module(path, text):
    path.write_text(textwrap.dedent(text))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
