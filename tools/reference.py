"""The API reference, written from the docstrings, and the links that lead to it."""

import inspect
import os
import re
import textwrap
from pathlib import Path
from typing import Any

import nbformat

import mixnb
from mixnb.model.algebra import Estimate
from mixnb.model.reduction import Reduction
from mixnb.strategies.path import Path as StepPath
from mixnb.view.profile import Profile
from mixnb.view.reports import Explanation, Report
from mixnb.view.summary import Summary

GROUPS = {
    "Estimators": "MixtureClusterer MixtureDensity MixtureDetector MixtureRegressor MixtureClassifier"
    " GaussianMixture BayesianGaussianMixture load",
    "Values": "Mixture ConditionalMixture ConjugatePrior Reduction Estimate Path DataWarning"
    " VersionWarning",
    "Results": "Summary Profile Report Explanation",
    "Strategies": "REM PublishedREM Merge Softmax Bounds EM Variational FactorAnalysers Problem Step Run",
    "The registry": "register get resolve names kinds",
    "Widgets": "explore REMExplorer MergeExplorer BoundsExplorer",
}
RESULTS = {
    own.__name__: own
    for own in (Reduction, Estimate, StepPath, Summary, Profile, Report, Explanation)
}


def _call(name: str, function: Any) -> str:
    """A signature with its defaults and without its types."""
    signature = inspect.signature(function)
    kept = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    text = name + str(signature.replace(parameters=kept, return_annotation=signature.empty))
    return textwrap.fill(text, 96, subsequent_indent="    ")


def _markdown(docstring: str) -> str:
    """numpydoc sections as lists."""
    intro, *rest = re.split(r"\n\n(\w+)\n-{3,}\n", docstring)
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        intro += f"\n\n**{title}**\n"
        for head, words in re.findall(r"^(\S.*)((?:\n +.*)*)", body, re.MULTILINE):
            name, _, kind = head.partition(" : ")
            intro += f"\n- `{name}` " + f"*{kind}*. " * bool(kind) + " ".join(words.split())
    return intro


def _entry(name: str, chapters: dict[str, Path]) -> str:
    item = RESULTS.get(name) or getattr(mixnb, name, None) or getattr(mixnb.registry, name)
    lines = [f"### {name} {{#{name}}}"]
    if name not in RESULTS and not name.endswith("Warning"):
        prefix = "mixnb." if hasattr(mixnb, name) else "mixnb.registry."
        lines.append(f"```python\n{_call(prefix + name, item)}\n```")
    lines += [
        _markdown(inspect.getdoc(item) or ""),
        f"[Its chapter](../{chapters[item.__module__].as_posix()})",
    ]
    owners = [c for c in getattr(item, "__mro__", ()) if c.__module__.startswith("mixnb")]
    members = {name: None for owner in owners[::-1] for name in vars(owner)}
    rows = []
    for member in members:
        value = getattr(item, member, None)
        if (
            member[0] != "_"
            and not member.endswith("_request")  # scikit-learn adds these
            and (inspect.isroutine(value) or isinstance(value, property))
            and value.__doc__
        ):
            call = member if isinstance(value, property) else " ".join(_call(member, value).split())
            rows.append(f"`{call}`\n:   {' '.join(value.__doc__.split())}")
    return "\n\n".join(lines + ["**Methods and properties**"] * bool(rows) + rows)


def write_reference(folder: Path) -> None:
    """Write reference/api.qmd among the notebooks, and link every public name in their prose to it."""
    notebooks = {path: nbformat.read(path, as_version=4) for path in folder.rglob("*.ipynb")}
    chapters = {
        "mixnb." + found[1]: path.relative_to(folder)
        for path, notebook in notebooks.items()
        for cell in notebook.cells
        if (found := re.match(r"#\| default_exp (\S+)", cell.source))
    }
    page = ["---\ntitle: API\ndescription: Every public name.\n---"]
    for title, names in GROUPS.items():
        page += [f"## {title}", *(_entry(name, chapters) for name in names.split())]
    (folder / "reference/api.qmd").write_text("\n\n".join(page) + "\n", "utf-8")
    public = "|".join(name for name in mixnb.__all__ if name != "registry")
    for path, notebook in notebooks.items():
        target = Path(os.path.relpath(folder / "reference/api.qmd", path.parent)).as_posix()
        for cell in notebook.cells[1:]:
            if cell.cell_type == "markdown":
                cell.source = re.sub(rf"(?<!\[)`({public})`", rf"[`\1`]({target}#\1)", cell.source)
        nbformat.write(notebook, path)
