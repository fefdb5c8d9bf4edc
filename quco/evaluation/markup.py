"""HTML and SVG in which text stays text."""

from html import escape


class Markup(str):
    """Any other string is text."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(
        child if isinstance(child, Markup) else escape(str(child)) for child in children
    )
    return Markup(f"<{name}{pairs}>{inner}</{name}>")
