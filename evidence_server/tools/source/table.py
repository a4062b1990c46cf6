"""The table of the three source tools. Each handler takes a `SourceView`."""

from evidence_server.tools.source.arguments import SourceListArguments, SourceReadArguments, SourceSearchArguments
from evidence_server.tools.source.list_files import list_source
from evidence_server.tools.source.read_file import read_source
from evidence_server.tools.source.search_files import search_source
from evidence_server.tools.table import Tool, table_of

TABLE = table_of(
    Tool(
        "source_list",
        "Lists a folder of the repository, or the files that a glob matches.",
        SourceListArguments,
        list_source,
    ),
    Tool(
        "source_read",
        "Reads numbered lines of any file in the repository. Ask only for what you need.",
        SourceReadArguments,
        read_source,
    ),
    Tool(
        "source_search",
        "Finds literal text, not a pattern, in the whole repository, or in a path, folder or glob.",
        SourceSearchArguments,
        search_source,
    ),
)
