"""Every public name has a docstring and a place in the reference, and every example runs.

Nothing that needs Jupyter is imported until a test runs, since a card's machine collects this too.
"""

import ast
import doctest
import inspect
import re
import sys
import textwrap
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from unittest.mock import Mock, patch

import numpy as np
import pytest

import gpuwidget as gw

pytestmark = pytest.mark.virtual_only

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs/reference").glob("*.myst"))
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "gpuwidget").rglob("*.py"))
    if re.search(r"^ *>>> ", path.read_text("utf-8"), re.M)
]
# Other modules of the package use these, so they have no underscore.
INTERNAL_MEMBERS = {
    "KernelFault": {"detail_in_c", "pointer"},
    "LineCounters": {"add"},
    "Selection": {"cases", "numbered", "parts", "series"},
    "Track": {"first_position"},
}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("gpuwidget")


def exported_names(module):
    if module is gw:
        return dir(gw)
    if module.__name__.endswith(".course"):
        kind = gw.exercises.Exercise
        return [name for name, value in vars(module).items() if isinstance(value, kind)]
    return module.__all__


@cache
def exports():
    """By dotted name, all that can be imported."""
    roots = ["", ".exercises", ".exercises.course", ".paddle"]
    modules = [*(import_module(f"gpuwidget{root}") for root in roots), gw.cuda.cudart()]
    found = {module.__name__: module for module in modules}
    for module in modules:
        for name in exported_names(module):
            found[f"{module.__name__}.{name}"] = value = getattr(module, name)
            if isinstance(value, ModuleType) and value not in modules:
                modules.append(value)
    return found


@cache
def magics():
    """By spelling, each function that ``%load_ext gpuwidget`` registers."""
    from gpuwidget.notebook import extension

    found = {}

    def register(function, kind, name=None):
        for prefix in {"line": ["%"], "cell": ["%%"], "line_cell": ["%", "%%"]}[kind]:
            found[prefix + (name or function.__name__)] = function

    with patch.multiple(extension, formatters=Mock(), watch_native_output=Mock()):
        extension.load(Mock(register_magic_function=register))
    return found


@cache
def members(kind):
    """By name, our class that defines each public member, whether or not only instances have it."""
    found = {}
    for owner in filter(is_ours, reversed(kind.__mro__)):
        assigned = {
            node.attr
            for node in ast.walk(definition_of(owner))
            if isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and getattr(node.value, "id", None) == "self"
            and not hasattr(owner, node.attr)
        }
        names = {*vars(owner), *inspect.get_annotations(owner), *assigned}
        names -= INTERNAL_MEMBERS.get(owner.__name__, set())
        found |= {name: owner for name in names if not name.startswith("_")}
    return found


def function_behind(member):
    """None for a plain attribute, which can have no docstring."""
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return function if inspect.isfunction(function) else None


def functions_of(kind):
    found = {name: function_behind(vars(owner).get(name)) for name, owner in members(kind).items()}
    return {name: function for name, function in found.items() if function}


def classes_given_by(value):
    """Ours that are named by what a function returns, or by a class's members."""
    if inspect.isfunction(value):
        hints = [(value, value.__annotations__.get("return", ""))]
    elif inspect.isclass(value):
        hints = [
            (owner, inspect.get_annotations(owner).get(name, ""))
            for name, owner in members(value).items()
        ]
        for function in functions_of(value).values():
            yield from classes_given_by(function)
    else:
        return
    for owner, hint in hints:
        for path in re.findall(r"\b[A-Za-z][\w.]*|\b_[A-Z]\w*", str(hint)):
            module = sys.modules[owner.__module__]
            found = reduce(lambda at, name: getattr(at, name, None), path.split("."), module)
            # A record's array is stored through a descriptor, which users never see.
            if inspect.isclass(found) and is_ours(found) and not hasattr(found, "__set__"):
                yield found


@cache
def public():
    """By dotted name: the exports, the magics, and the classes of all that those lead to."""
    found = exports() | {f"{each.__module__}.{each.__name__}": each for each in magics().values()}
    pending = [*found.values()]
    for value in pending:
        for kind in classes_given_by(value):
            if not any(kind is each for each in pending):
                pending.append(kind)
                found[f"{kind.__module__}.{kind.__name__}"] = kind
    return found


def public_classes():
    return {name: value for name, value in public().items() if inspect.isclass(value)}


@cache
def documentable():
    """All but the constants, such as the dtypes, with the methods and properties."""
    found = {n: v for n, v in public().items() if is_ours(v) or isinstance(v, ModuleType)}
    for path, kind in public_classes().items():
        found |= {f"{path}.{name}": function for name, function in functions_of(kind).items()}
    return found


@cache
def definition_of(kind):
    return ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0]


def own_docstring(value):
    """Neither inherited, nor made up by `dataclass`, `NamedTuple` or `Enum`."""
    if inspect.isclass(value):
        return ast.get_docstring(definition_of(value)) or ""
    is_its_own = inspect.isfunction(value) or "__doc__" in vars(value)
    return inspect.cleandoc(value.__doc__ or "") if is_its_own else ""


def section(value, title):
    """By name, the explanation of each entry. None if the docstring has no such section."""
    pattern = rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)"
    if not (match := re.search(pattern, own_docstring(value), re.M | re.S)):
        return None
    return {
        name.strip().lstrip("*"): text.strip()
        for head, text in re.findall(r"^(\S.*)\n?((?: .*\n?)*)", match[1], re.M)
        for name in head.partition(" : ")[0].split(",")
    }


def test_the_search_reaches_what_is_only_returned():
    assert {
        "gpuwidget.Panel.export_html",
        "gpuwidget.Tensor.sum",
        "gpuwidget.cuda.nvtx.mark",
        "gpuwidget.inspector.pictures.SharedArray",
        "gpuwidget.inspector.models.Occupancy.limiter",
        "gpuwidget.notebook.magics.gpu_timeit.Timing",
        "gpuwidget.paddle.device.cuda.graphs.CUDAGraph",
        "gpuwidget.paddle.sparse._SparseCoo.nnz",
    } <= documentable().keys()


def test_every_public_name_has_a_docstring_of_its_own():
    assert [name for name, value in documentable().items() if not own_docstring(value)] == []


def test_every_attribute_is_explained_by_its_class():
    unexplained, unknown = [], []
    for path, kind in public_classes().items():
        attributes = members(kind).keys() - functions_of(kind).keys()
        inherited = (section(each, "Attributes") or {} for each in filter(is_ours, kind.__mro__))
        explained = {name for entries in inherited for name, text in entries.items() if text}
        unexplained += [f"{path}.{name}" for name in sorted(attributes - explained)]
        unknown += [f"{path}.{n}" for n in section(kind, "Attributes") or () if n not in attributes]
    assert (unexplained, unknown) == ([], [])


def test_a_parameters_section_explains_just_the_parameters():
    wrong = {}
    for path, value in documentable().items():
        if (entries := section(value, "Parameters")) is not None:
            function = value.__init__ if inspect.isclass(value) else value
            function = value.__new__ if function is object.__init__ else function
            names = inspect.signature(function).parameters.keys() - {"self", "cls"}
            if differing := names ^ {name for name, text in entries.items() if text}:
                wrong[path] = differing
    assert wrong == {}


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.DocTestFinder().find(import_module(module), globs={"gw": gw, "np": np})
    source = Path(sys.modules[module].__file__).read_text("utf-8")
    assert sum(len(each.examples) for each in found) == len(re.findall("^ *>>> ", source, re.M))
    # Other tests' dead tensors would otherwise be freed in the middle of an example.
    gw.clear_traceback()
    failures = []
    for each in found:
        if each.examples:
            gw.records().clear()
            doctest.DocTestRunner(verbose=False).run(each, out=failures.append)
            gw.cuda.synchronize()
    gw.records().clear()
    assert not failures, "".join(failures)


@cache
def reference():
    """By dotted name, the options of each directive that describes something."""
    found = {}
    directive = r"^\.\. (\w+):: ([\w.]+(?:\n +\w+)*).*((?:\n +:.*)*)"
    for page in PAGES:
        for kind, names, options in re.findall(directive, page.read_text("utf-8"), re.M):
            if kind == "currentmodule":
                module = names
            else:
                found |= {f"{module}.{name}": options for name in names.split()}
    return found


def names_in_prose(module):
    """Paddle's modules each have a section, which lists what they share with others."""
    text = "".join(page.read_text("utf-8") for page in PAGES)
    if module.startswith("gpuwidget.paddle"):
        heading = f"## `{module.removeprefix('gpuwidget.')}`\n"
        text = text.partition(heading)[2].partition("\n#")[0]
    return re.findall(r"`(%*\w+)`", text)


def test_every_public_name_is_in_the_reference():
    described = [value for name, value in public().items() if name in reference()]
    missing = []
    for path, value in public().items():
        module, _, name = path.rpartition(".")
        is_other_name = any(value is each for each in described) and name in names_in_prose(module)
        if not (path in reference() or is_other_name or isinstance(value, ModuleType)):
            missing.append(path)
    missing += [name for name in magics() if name not in names_in_prose("gpuwidget")]
    assert missing == []


def test_the_reference_has_only_public_names():
    assert [name for name in reference() if name not in public()] == []


def test_every_method_and_property_is_in_the_reference():
    classes = {path: kind for path, kind in public_classes().items() if path in reference()}
    missing = []
    for path, kind in classes.items():
        options, owners = reference()[path], members(kind)
        listed = re.findall(r"\w+", "".join(re.findall(":members:(.*)", options)))
        for name in functions_of(kind):
            is_reached = owners[name] is kind or ":inherited-members:" in options
            is_shown = name in listed if listed else ":members:" in options and is_reached
            is_in_a_base = owners[name] is not kind and owners[name] in classes.values()
            if not (is_shown or is_in_a_base):
                missing.append(f"{path}.{name}")
    assert missing == []


def test_the_widgets_signatures_are_their_own():
    """They are written out, since Sphinx would show those of traitlets."""
    page = (ROOT / "docs/reference/widgets.myst").read_text("utf-8")
    written = dict(re.findall(r"autoclass:: (\w+)(.*)", page))
    actual = {}
    for name in written:
        parameters = [*inspect.signature(getattr(gw, name).__init__).parameters.values()][1:]
        actual[name] = str(inspect.Signature(p.replace(annotation=p.empty) for p in parameters))
    assert "Panel" in written
    assert written == actual


def test_no_property_starts_with_what_sphinx_takes_for_a_type():
    summaries = {
        f"{path}.{name}": re.sub("`+.*?`+", "", own_docstring(function).partition("\n")[0])
        for path, kind in public_classes().items()
        for name, function in functions_of(kind).items()
        if isinstance(inspect.getattr_static(kind, name), property)
    }
    assert [path for path, summary in summaries.items() if ":" in summary] == []


def test_the_index_lists_every_page():
    toctree = (ROOT / "docs/reference/index.myst").read_text("utf-8").partition("{toctree}")[2]
    assert sorted([*re.findall(r"^\w+$", toctree, re.M), "index"]) == [page.stem for page in PAGES]
