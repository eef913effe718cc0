"""Build the site in build/site/_docs, and refresh the stored outputs and the README.

Needs Quarto on the PATH.
"""

import argparse
import hashlib
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parent.parent
SITE = ROOT / "build" / "site"


def keeps_outputs(notebook: Path) -> bool:
    """The index and the tutorials are stored with outputs, so that they read well in a clone."""
    return notebook.stem == "index" or notebook.parent.name == "tutorials"


def execute(path: Path) -> None:
    """Run a notebook in place. Widgets need a kernel, so their outputs are dropped."""
    notebook = nbformat.read(path, as_version=4)
    options = {"record_timing": False, "store_widget_state": False, "timeout": 600}
    NotebookClient(notebook, extra_arguments=["--log-level=ERROR"], **options).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                output
                for output in cell.outputs
                if "application/vnd.jupyter.widget-view+json" not in output.get("data", {})
                and output.get("name") != "stderr"
            ]
    nbformat.write(notebook, path)


def stage() -> None:
    """Copy what the site is made from, so that building it dirties nothing."""
    shutil.rmtree(SITE, ignore_errors=True)
    for folder in ("nbs", "mixnb"):
        skip = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints")
        shutil.copytree(ROOT / folder, SITE / folder, ignore=skip)
    for file in ("pyproject.toml", "_quarto.yml"):
        shutil.copy(ROOT / file, SITE)


def refresh(notebooks: list[Path]) -> None:
    """Bring the stored outputs and the README back from the staged copy."""
    for notebook in filter(keeps_outputs, notebooks):
        shutil.copy(notebook, ROOT / notebook.relative_to(SITE))
    subprocess.run(["nbdev-clean"], cwd=ROOT, check=True)
    subprocess.run(["nbdev-readme"], cwd=SITE, check=True)
    shutil.rmtree(ROOT / "index_files", ignore_errors=True)
    shutil.copytree(SITE / "index_files", ROOT / "index_files")
    digest = hashlib.sha256((ROOT / "nbs/index.ipynb").read_text("utf-8").encode()).hexdigest()
    readme = (SITE / "README.md").read_text("utf-8")
    for link in ("tutorials/", "estimators/", "strategies/", "core/", "view/", "reference/"):
        readme = readme.replace(f"](./{link}", f"]({link}").replace(f"]({link}", f"](nbs/{link}")
    (ROOT / "README.md").write_text(f"{readme}\n<!-- nbs/index.ipynb {digest} -->\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["site", "readme"], help="do one of the two jobs")
    only = parser.parse_args().only
    # Left to itself, nbdev would try to install Quarto with sudo.
    if not shutil.which("quarto"):
        raise SystemExit("Quarto is not on the PATH. Install it from quarto.org or conda-forge.")
    stage()
    notebooks = sorted((SITE / "nbs").rglob("*.ipynb"))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(execute, filter(keeps_outputs, notebooks) if only == "readme" else notebooks))
    if only != "readme":
        # With more workers, nbdev ignores the top-level _quarto.yml.
        subprocess.run(["nbdev-docs", "--n-workers", "1"], cwd=SITE, check=True)
    if only != "site":
        refresh(notebooks)


if __name__ == "__main__":
    main()
