"""HTML from the templates. A page is one file with no script, and whatever is put into it stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


def render(template: str, **values: object) -> Markup:
    """A page extends page.html; a part, such as a chart, can be handed to another template."""
    return Markup(_environment().get_template(template).render(values))


@cache
def _environment() -> Environment:
    loader = PackageLoader("evodedup.results.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
