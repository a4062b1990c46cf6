"""The type of every option and argument that names a file or a folder.

A leading `~` is the user's home. No shell expands it in an MCP client's configuration, a hook's arguments or
`--option=~/file`, and a folder named `~` would be made in its place.
"""

import os
from pathlib import Path
from typing import Any

import click


class _UserPath(click.Path):
    """A path in which a leading `~` is expanded."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)


# Neither checks the file: whoever opens it names the cause of a failure, with its own error code.
PATH = _UserPath(readable=False, path_type=Path)
# For an option in which `-` or an empty value has a meaning, which a `Path` would lose.
PATH_AS_TEXT = _UserPath(readable=False)
