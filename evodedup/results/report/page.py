"""HTML from the templates. A page is one file with no script, and every value is escaped."""

from functools import cache
from typing import Any

from markupsafe import Markup


def render(template: str, **values: object) -> Markup:
    """Renders a template to HTML: a page, or a fragment such as a chart that another template can include as is."""
    return Markup(_environment().get_template(template).render(values))


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # imported late, since most runs write no HTML

    loader = PackageLoader("evodedup.results.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
