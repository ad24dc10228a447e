"""What a reviewer sees of a generated class."""

import inspect
import re

STUB = '''
class Step(RecordStub, batchable=True):
  """One step."""

  obs: Annotated[NDArray[np.float32], Shape(2)]
  """What was seen,
  in two numbers."""
  either: Annotated[NDArray[np.int8], Shape()] | Annotated[NDArray[np.bool_], Shape()]

  def mine(self):
    return 1

  class Spec:
       def rank(self):
         return 1
'''


def test_a_class_reads_from_the_top(build):
    text = inspect.getsource(build(STUB).Step)
    starts = re.findall(r'(?m)^  (?:def |class |"""|# -+ )(\w+)', text)
    assert starts[:6] == ["One", "obs", "either", "__init__", "mine", "extgen"]
    assert {"replace", "validate", "flatten", "unflatten", "Spec"} <= set(starts[6:])


def test_it_is_indented_as_its_stub_is(build):
    step = build(STUB).Step
    assert inspect.getdoc(step.obs) == "What was seen,\nin two numbers."
    assert "\n  def validate(self) -> Self:\n" in inspect.getsource(step)
    assert step.Spec.from_value(step([1, 2], True)).rank() == 1


def test_a_union_has_each_member_once_and_no_dead_test(build):
    text = inspect.getsource(build(STUB).Step)
    assert "def __init__(self, obs: ArrayLike, either: ArrayLike) -> None:" in text
    assert "is None" not in text
