"""Build the site in build/site/_docs. Needs Quarto on the PATH."""

import argparse
import hashlib
import multiprocessing
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from execnb.shell import CaptureShell
from nbclient import NotebookClient
from nbformat.v4.rwbase import rejoin_lines
from reference import write_reference

ROOT = Path(__file__).resolve().parent.parent
SITE = ROOT / "build" / "site"
PRELOADED = [
    "execnb.shell",
    "matplotlib.pyplot",
    "mixnb.view.explore",
    "nbclient",
    "sklearn.datasets",
]
WIDGET = "application/vnd.jupyter.widget-view+json"


def keeps_outputs(notebook: Path) -> bool:
    """The index and the tutorials are stored with outputs, so that they read well in a clone."""
    return notebook.stem == "index" or notebook.parent.name == "tutorials"


def in_kernel(path: Path) -> None:
    """Run a notebook in place, as a reader would."""
    notebook = nbformat.read(path, as_version=4)
    options = {"record_timing": False, "store_widget_state": False, "timeout": 600}
    NotebookClient(notebook, extra_arguments=["--log-level=ERROR"], **options).execute()
    write_tidily(notebook, path)


def in_process(path: Path) -> None:
    """Run a notebook in place, in this process, which must be used for nothing else."""
    notebook, shell = nbformat.read(path, as_version=4), CaptureShell()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = nbformat.from_dict([dict(output) for output in shell.run(cell.source)])
        if shell.exc:
            raise RuntimeError(f"{path.name} failed in this cell:\n{cell.source}") from shell.exc
    write_tidily(rejoin_lines(notebook), path)


def write_tidily(notebook: nbformat.NotebookNode, path: Path) -> None:
    """Write a notebook that has been run. Widgets need a kernel, so their outputs are dropped."""
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        for output in (output for output in cell.outputs if output.get("name") == "stderr"):
            # Keep a warning's words, and drop the temporary file that raised it.
            output.text = "".join(re.findall(r"DataWarning: .*\n", output.text))
        for data in (output.get("data", {}) for output in cell.outputs):
            if "text/plain" in data:  # a module shows the path that it was loaded from
                data["text/plain"] = re.sub(r" from '.*\.py'>", ">", data["text/plain"])
        cell.outputs = [
            o for o in cell.outputs if WIDGET not in o.get("data", {}) and o.get("text") != ""
        ]
    nbformat.write(notebook, path)


def nbdev(*command: str, folder: Path = SITE) -> None:
    subprocess.run(
        [str(Path(sys.executable).with_name(command[0])), *command[1:]], cwd=folder, check=True
    )


def stage() -> list[Path]:
    """Copy what the site is made from, so that building it dirties nothing."""
    shutil.rmtree(SITE, ignore_errors=True)
    for folder in ("nbs", "mixnb"):
        skip = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints")
        shutil.copytree(ROOT / folder, SITE / folder, ignore=skip)
    for file in ("pyproject.toml", "_quarto.yml"):
        shutil.copy(ROOT / file, SITE)
    # nbdev-docs fills this in, but nbdev-readme only needs it to exist.
    (SITE / "nbs/nbdev.yml").write_text("project:\n  output-dir: _docs\n")
    return sorted((SITE / "nbs").rglob("*.ipynb"))


def refresh(notebooks: list[Path]) -> None:
    """Bring the stored outputs and the README back from the staged copy."""
    for notebook in filter(keeps_outputs, notebooks):
        shutil.copy(notebook, ROOT / notebook.relative_to(SITE))
    nbdev("nbdev-clean", folder=ROOT)
    nbdev("nbdev-readme")
    shutil.rmtree(ROOT / "index_files", ignore_errors=True)
    shutil.copytree(SITE / "index_files", ROOT / "index_files")
    digest = hashlib.sha256((ROOT / "nbs/index.ipynb").read_text("utf-8").encode()).hexdigest()
    readme = re.sub(
        r"\]\((?:\./)?([\w/]+)\.(?:ipynb|html)\)",
        r"](nbs/\1.ipynb)",
        (SITE / "README.md").read_text("utf-8"),
    )
    (ROOT / "README.md").write_text(f"{readme}\n<!-- nbs/index.ipynb {digest} -->\n", "utf-8")


def run(*, stored: bool) -> list[Path]:
    """Stage the notebooks, and run either those that store their outputs or all the others."""
    notebooks = stage()
    # A kernel for each of the many modules would spend most of its time on the same imports.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    chosen = [path for path in notebooks if keeps_outputs(path) == stored]
    with ProcessPoolExecutor(2, context, max_tasks_per_child=1) as pool:
        runs = [pool.submit(in_kernel if stored else in_process, path) for path in chosen]
    if failures := [run.exception() for run in runs if run.exception()]:
        raise ExceptionGroup("Some notebooks failed.", failures)
    return notebooks


def render() -> None:
    write_reference(SITE / "nbs")
    # With more workers, nbdev ignores the top-level _quarto.yml.
    nbdev("nbdev-docs", "--n-workers", "1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--refresh", action="store_true", help="instead, renew README.md and the stored outputs"
    )
    parser.add_argument("--only", choices=["run", "render"], help="do one half of the build")
    arguments = parser.parse_args()
    # Left to itself, nbdev would try to install Quarto with sudo.
    if not shutil.which("quarto"):
        raise SystemExit("Quarto is not on the PATH. Install it from quarto.org or conda-forge.")
    if arguments.refresh:
        refresh(run(stored=True))
        return
    if arguments.only != "render":
        run(stored=False)
    if arguments.only != "run":
        render()


if __name__ == "__main__":
    main()
