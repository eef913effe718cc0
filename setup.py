"""Build the package from the metadata in settings.ini."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

here = Path(__file__).parent
settings = ConfigParser(interpolation=None)
settings.read(here / "settings.ini", encoding="utf-8")
package = settings["mixnb"]

setup(
    version=package["version"],
    description=package["description"],
    license_expression=package["license"],
    long_description=(here / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=package["python_requires"],
    install_requires=package["requires"].split(),
    extras_require={name: needs.split() for name, needs in settings["extras"].items()},
    packages=find_packages(include=["mixnb*"]),
    package_data={"mixnb": ["py.typed"]},
)
