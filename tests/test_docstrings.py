"""Every public signature agrees with its docstring, and every example runs."""

import ast
import dataclasses
import doctest
import inspect
import re
from typing import get_args

import pytest
from matplotlib import pyplot
from sklearn.datasets import load_iris

import steermap as sm
from steermap.methods.registry import METHODS
from steermap.tl import MethodName


def exported(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from exported(value)
        elif callable(value):
            yield f"{module.__name__}.{name}".removeprefix("steermap."), value


def members(cls):
    """The public members that steermap defines, and not scikit-learn or Python."""
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("steermap"):
            found |= {name: value for name, value in vars(base).items() if name[0] != "_"}
    return found


def methods(cls):
    for member in members(cls).values():
        function = inspect.unwrap(getattr(member, "__func__", member))
        if inspect.isfunction(function):
            yield function.__qualname__, function


EXPORTED = dict(exported(sm))
CLASSES = {name: value for name, value in EXPORTED.items() if inspect.isclass(value)}
ESTIMATORS = {name: CLASSES[name] for name in METHODS.values()}
RECIPES = {name: cls for name, cls in CLASSES.items() if name.endswith("Recipe")}
BUILT_BY_USERS = {*ESTIMATORS, *RECIPES, "BatchCorrection", "NeighborGraph", "TextEmbedder"}
# The library builds these, so their fields are documented as attributes.
RESULTS = {name: cls for name, cls in CLASSES.items() if name not in BUILT_BY_USERS}
FUNCTIONS = {name: value for name, value in EXPORTED.items() if name not in CLASSES}
FUNCTIONS |= {name: method for cls in CLASSES.values() for name, method in methods(cls)}
EVERYTHING = CLASSES | FUNCTIONS


def docstring(value):
    """Its own: `inspect.getdoc` would fall back on a base class's."""
    return inspect.cleandoc(value.__doc__ or "")


def sections(value):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring(value), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(value, title):
    """The type of each name in a section. An entry without a description is left out."""
    found = re.findall(r"^(\S.*)\n +\S", sections(value).get(title, ""), re.M)
    headings = (heading.partition(" : ") for heading in found)
    return {name.lstrip("*"): kind for names, _, kind in headings for name in names.split(", ")}


def parameters(value):
    found = inspect.signature(value).parameters
    return {name: parameter for name, parameter in found.items() if name not in ("self", "cls")}


@pytest.mark.parametrize("name", [name for name in EVERYTHING if name not in RESULTS])
def test_parameters_are_documented_in_order_with_their_defaults(name):
    documented, actual = entries(EVERYTHING[name], "Parameters"), parameters(EVERYTHING[name])
    documented |= entries(EVERYTHING[name], "Other Parameters")
    assert list(documented) == list(actual)
    for parameter, kind in documented.items():
        default = actual[parameter].default
        if stated := re.search(r"default=(.+)", kind):
            assert ast.literal_eval(stated[1]) == default, parameter
        elif default is not inspect.Parameter.empty:
            assert default is None and kind.endswith("optional"), parameter


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_returned_value_is_documented(name):
    returns_a_value = inspect.signature(FUNCTIONS[name]).return_annotation is not None
    assert ("Returns" in sections(FUNCTIONS[name])) == returns_a_value


@pytest.mark.parametrize("name", [*RESULTS, "NeighborGraph"])
def test_the_attributes_of_a_result_are_documented(name):
    cls = CLASSES[name]
    fields = getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)]
    properties = {key: value for key, value in members(cls).items() if isinstance(value, property)}
    public = {field for field in fields if field[0] != "_"} | set(properties)
    documented = {*entries(cls, "Attributes"), *entries(cls, "Parameters")}
    if name == "Analysis":  # It shows only some members of its private base classes.
        assert documented <= public | set(dir(cls))
    else:
        assert documented == public
    assert all(value.__doc__ for value in properties.values())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_fitted_attributes_are_documented(name):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = ESTIMATORS[name]().fit(X[::4], y[::4])
    fitted = {key for key in dir(model) if re.fullmatch(r"[a-z]\w*_", key) and hasattr(model, key)}
    documented = set(entries(ESTIMATORS[name], "Attributes"))
    assert fitted <= documented
    assert documented <= {*dir(type(model)), *(field.name for field in dataclasses.fields(model))}


# A recipe's methods are scikit-learn's usual ones, and the class's example shows them.
@pytest.mark.parametrize("name", [name for name in EVERYTHING if "Recipe." not in name])
def test_the_example_runs_as_written(name, tmp_path, monkeypatch, request):
    if name.startswith("TextEmbedder"):
        request.getfixturevalue("text_model")
    monkeypatch.chdir(tmp_path)
    text = sections(EVERYTHING[name]).get("Examples", "")
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    runner, output = doctest.DocTestRunner(verbose=False), []
    failed, attempted = runner.run(example, out=output.append)
    pyplot.close("all")
    assert attempted, "there is no example"
    assert not failed, "".join(output)


def test_the_type_of_a_method_name_lists_every_method():
    assert set(get_args(MethodName)) == set(METHODS)
