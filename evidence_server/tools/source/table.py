"""The table of the three source tools. Each handler takes a `SourceView`."""

from evidence_server.tools.source.arguments import SourceListArguments, SourceReadArguments, SourceSearchArguments
from evidence_server.tools.source.list_files import list_source
from evidence_server.tools.source.read_file import read_source
from evidence_server.tools.source.search_files import search_source
from evidence_server.tools.table import Tool, table_of

TABLE = table_of(
    Tool(
        "source_list",
        "Lists the repository's files as they are with the change: a folder's entries, or the files that "
        "a glob matches.",
        SourceListArguments,
        list_source,
    ),
    Tool(
        "source_read",
        "Reads numbered lines of any file in the repository, changed or not, with the change or before it. "
        "Ask for the lines that you need. 12> is the rest of a long line. "
        "This does not count as reading the change.",
        SourceReadArguments,
        read_source,
    ),
    Tool(
        "source_search",
        "Finds literal text in the whole repository as it is with the change, such as the users of a name. "
        "Gives exact totals, then each matching line with its file and number, and says what it could not search.",
        SourceSearchArguments,
        search_source,
    ),
)
