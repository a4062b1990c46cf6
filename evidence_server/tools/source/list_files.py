"""`source_list`: a folder's entries, or the files that a glob matches, on the new side."""

from collections import Counter

from evidence_server.escapes import counted
from evidence_server.tools.descriptions import join_fields, short_path
from evidence_server.tools.pages import line_cost, pack, page_of
from evidence_server.tools.replies import Page
from evidence_server.tools.source.arguments import SourceListArguments
from evidence_server.tools.source.hidden_paths import HIDDEN
from evidence_server.tools.source.view import SourceView


def list_source(view: SourceView, arguments: SourceListArguments) -> Page:
    """One page of rows. Hidden files are counted, not named."""
    pages = view.layouts.get(("list", arguments.path), lambda: pack(_rows(view, arguments.path), line_cost, view.room))
    return Page(page_of(pages, arguments.page), len(pages))


def _rows(view: SourceView, argument: str) -> list[str]:
    side = view.new
    folder = side.paths.name(argument)
    paths = side.select(argument)
    rows = [f"total: {counted(len(paths), 'file')}"]
    if hidden := side.count_hidden(argument):
        rows.append(f"not listed: {hidden} {HIDDEN}")
    if side.paths.span(folder):
        return rows + _folder_rows(view, folder, paths)
    return rows + [_file_row(view, path) for path in paths]


def _folder_rows(view: SourceView, folder: str, paths: list[str]) -> list[str]:
    """Return the rows of a folder: its folders, then its files."""
    prefix = f"{folder}/" if folder else ""
    folders: Counter[str] = Counter()
    files = []
    for path in paths:
        name, slash, _ = path.removeprefix(prefix).partition("/")
        if slash:
            folders[prefix + name] += 1
        else:
            files.append(_file_row(view, path))
    return [f"folder {short_path(name)}/ | {counted(count, 'file')}" for name, count in folders.items()] + files


def _file_row(view: SourceView, path: str) -> str:
    return join_fields(f"{view.new.entries[path].kind} {short_path(path)}", view.statuses.get(path, ""))
