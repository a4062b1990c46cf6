"""`source_list`: a folder's entries, or the files that a glob matches, on the new side."""

from evidence_server.escapes import counted
from evidence_server.tools.paging import line_cost, pack, page_of
from evidence_server.tools.replies import Reply, join_fields
from evidence_server.tools.source.arguments import SourceListArguments
from evidence_server.tools.source.hiding import HIDDEN
from evidence_server.tools.source.sides import normal_name
from evidence_server.tools.source.view import SourceView
from evidence_server.tools.wording import short_path


def list_source(view: SourceView, arguments: SourceListArguments) -> Reply:
    """One page of rows. Hidden files are counted, not named."""
    pages = view.layouts.get(("list", arguments.path), lambda: pack(_rows(view, arguments.path), line_cost, view.room))
    return view.reply("source_list", arguments, len(pages), page_of(pages, arguments.page))


def _rows(view: SourceView, argument: str) -> list[str]:
    side = view.new
    folder = normal_name(argument)
    if span := side.span(folder):
        total = len(span)
        hidden = side.hidden_under(folder)
        rows = _folder_rows(view, folder, span)
    else:
        selection = side.select(argument)
        total = len(selection.paths)
        hidden = selection.hidden
        rows = [_file_row(view, path) for path in selection.paths]
    opening = [f"total: {counted(total, 'file')}"]
    if hidden:
        opening.append(f"not listed: {hidden} {HIDDEN}")
    return opening + rows


def _folder_rows(view: SourceView, folder: str, span: range) -> list[str]:
    """Its folders, then its files. A folder's own files are skipped over, not visited."""
    side = view.new
    prefix = f"{folder}/" if folder else ""
    folders = []
    files = []
    index = span.start
    while index < span.stop:
        name, slash, _ = side.paths[index].removeprefix(prefix).partition("/")
        if slash:
            inside = side.span(prefix + name)
            folders.append(f"folder {short_path(prefix + name)}/ | {counted(len(inside), 'file')}")
            index = inside.stop
        else:
            files.append(_file_row(view, side.paths[index]))
            index += 1
    return folders + files


def _file_row(view: SourceView, path: str) -> str:
    return join_fields(f"{view.new.entries[path].kind} {short_path(path)}", view.statuses.get(path, ""))
