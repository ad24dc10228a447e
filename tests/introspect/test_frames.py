import inspect

from extgen import introspect


def test_currentframe_is_the_callers():
    assert introspect.currentframe() is inspect.currentframe()


def test_stack_starts_at_the_caller():
    frames = introspect.stack(context=3)
    assert [info.frame for info in frames] == [info.frame for info in inspect.stack(0)]
    assert "introspect.stack(context=3)" in frames[0].code_context[1]


def test_getframeinfo():
    frame = introspect.currentframe()
    assert introspect.isframe(frame) and not introspect.isframe(frame.f_code)
    assert "getframeinfo(frame)" in introspect.getframeinfo(frame).code_context[0]
