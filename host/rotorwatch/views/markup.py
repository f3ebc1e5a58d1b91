"""HTML in which a string is text unless `tag` made it."""

import html
import json
from collections.abc import Iterable


class Html(str):
    """Markup, which is not escaped again."""

    __slots__ = ()


Content = str | Iterable["Content"] | None


def tag(name: str, /, *content: Content, **attributes: str | None) -> Html:
    """An element. Attributes are spelled `class_` and `data_axis`; empty ones are left out."""
    spelled = "".join(
        f' {key.strip("_").replace("_", "-")}="{html.escape(value)}"'
        for key, value in attributes.items()
        if value
    )
    return Html(f"<{name}{spelled}>{_joined(content)}</{name}>")


def json_block(value: object) -> Html:
    """Data for a script to parse. With no "<" in it, nothing can end the element early."""
    text = json.dumps(value, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c")
    return tag("script", Html(text), type="application/json")


def _joined(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else html.escape(content)
    return "".join(map(_joined, content or ()))
