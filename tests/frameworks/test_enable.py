import subprocess
import sys
import textwrap

import pytest

import extgen

FRAMEWORKS = {"jax", "torch", "tensorflow", "keras", "optree", "dask"}


def run(script, folder):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_no_framework_loads_until_it_is_named(zoo_folder):
    script = f"""
        import sys, extgen, zoo
        record = zoo.Positive([1.0])
        extgen.to_framework(record, "numpy"), extgen.is_traced(record)
        sys.getsizeof(record), record.__tf_flatten__()
        print(sorted({FRAMEWORKS} & sys.modules.keys()))
        extgen.enable("optree")
        print(sorted({FRAMEWORKS} & sys.modules.keys()))
    """
    assert run(script, zoo_folder) == ["[]", "['optree']"]


def test_it_is_explicit_and_covers_past_and_future_classes(zoo_folder):
    script = """
        import extgen, jax, numpy as np, zoo
        x = np.ones(2, np.float32)
        past = [zoo.Dense(x[None], x), zoo.Interval(x, x)]
        print(len(jax.tree.leaves(past)))
        extgen.enable("jax")
        extgen.enable("jax")
        class Later(zoo.Dense): ...
        class Box(zoo.Interval): ...
        extgen.register_composite(Box, lambda b: ([x, x], 0), print, name="Box")
        print(len(jax.tree.leaves(past)), len(jax.tree.leaves([Later(x[None], x), Box(x, x)])))
    """
    assert run(script, zoo_folder) == ["2", "4 4"]


def test_the_setting_enables_a_framework_on_import(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.extgen]\nframeworks = ["jax"]\n')
    (tmp_path / "two_stub.py").write_text(
        "import numpy as np\nfrom extgen import RecordStub\n"
        "class Two(RecordStub):\n    a: np.ndarray\n    b: np.ndarray\n"
    )
    subprocess.run([sys.executable, "-m", "extgen", "build"], cwd=tmp_path, check=True)
    script = "import two, jax; print(*jax.tree.leaves(two.Two(1, 2)))"
    assert run(script, tmp_path) == ["1 2"]


def test_a_missing_framework_gives_its_install_command(tmp_path):
    script = f"""
        import sys, extgen
        sys.modules.update(dict.fromkeys({FRAMEWORKS}))  # which makes importing them fail
        calls = [(extgen.enable, name) for name in ("jax", "torch", "keras", "optree")]
        for function, *args in [*calls, (extgen.to_framework, [], "tensorflow")]:
            try:
                function(*args)
            except ImportError as error:
                print(error)
    """
    assert run(script, tmp_path) == [
        "jax is not installed; run `pip install jax`",
        "torch is not installed; run `pip install torch`",
        "keras is not installed; run `pip install keras optree`",
        "optree is not installed; run `pip install optree`",
        "tensorflow is not installed; run `pip install tensorflow`",
    ]


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("pytorch", ValueError, "'jax', 'torch', 'keras', 'optree'; got 'pytorch'"),
        ("tensorflow", ValueError, "tensorflow takes records without enable"),
        (["jax"], TypeError, "one of the names"),
        (sys, TypeError, "one of the names"),
    ],
)
def test_a_wrong_name(name, error, message):
    with pytest.raises(error, match=message):
        extgen.enable(name)


@pytest.mark.parametrize(
    ("framework", "damage"),
    [
        ("optree", "del optree.GetAttrEntry"),
        ("optree", "optree.register_pytree_node = lambda cls, flatten, unflatten: cls"),
        ("torch", "del torch.utils._pytree.SUPPORTED_NODES"),
    ],
)
def test_a_name_that_has_gone_is_explained(zoo_folder, framework, damage):
    script = f"""
        import extgen, {framework}
        {damage}
        try:
            extgen.enable("{framework}")
        except ImportError as error:
            print(str(error).replace({framework}.__version__, "VERSION"))
        import zoo
        print(zoo.Positive([1.0]) == zoo.Positive([1.0]))
    """
    message, works = run(script, zoo_folder)
    assert message.startswith(f"extgen cannot work with {framework} VERSION: ")
    assert f'`pip install "{framework}>=' in message and works == "True"


def test_a_keras_that_lacks_a_name_is_left_as_it_was(tmp_path):
    script = """
        import sys, extgen, keras
        from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter
        del ArrayDataAdapter.get_tf_dataset, ArrayDataAdapter.__base__.get_tf_dataset
        try:
            extgen.enable("keras")
        except ImportError as error:
            print("get_tf_dataset" in str(error), "keras>=" in str(error))
        print("len" in vars(sys.modules[keras.layers.Layer.__module__]))
    """
    assert run(script, tmp_path) == ["True True", "False"]
