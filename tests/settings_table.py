"""Makes the tables of docs/settings.md. Run it after a change to a setting."""

import re
from pathlib import Path
from typing import Literal, get_args, get_origin

from quco.settings import GROUPS

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"


def row(name, field):
    flag, default = field.json_schema_extra["flag"], field.default
    shown = f"{default:g}" if isinstance(default, float) else default or ""
    if get_origin(field.annotation) is Literal:
        others = (f"`{one}`" for one in get_args(field.annotation) if one != default)
        shown = f"`{default}` (or {', '.join(others)})"
    elif isinstance(default, bool):
        shown = "off"
    elif isinstance(default, str):
        shown = f"`{default}`"
    has_flag = flag or name == "preset"  # which each command adds by itself
    return f"| `{name}` | {shown} | {field.description} | {'yes' if has_flag else ''} |"


def updated(page):
    tables = "".join(
        f"### {title}\n\n| Setting | Default | Meaning | Flag |\n|---|---|---|---|\n"
        + "".join(f"{row(*field)}\n" for field in group.model_fields.items())
        + "\n"
        for title, group in GROUPS.items()
    )
    return re.sub(
        r"(?s)(?<=## All settings\n\n).*?(?=^## )", lambda _: tables, page, count=1, flags=re.M
    )


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
