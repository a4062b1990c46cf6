"""The limits on sizes, counts and steps, each with where its value comes from."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Limits:
    """The shared limits. `LIMITS` is the one instance."""

    # Eight million tokens: more than any review reads, and small enough to search in memory.
    capture_bytes: int = 32 * MIB
    # Room for a full capture saved as UTF-16, or beside excluded and binary parts.
    patch_file_bytes: int = 128 * MIB
    # Past this size git calls any file binary, which would hide text.
    text_file_bytes: int = 512 * MIB
    paths: int = 100_000
    # PATH_MAX on Linux.
    path_bytes: int = 4096
    # The most paths at about 500 bytes a row, with a full capture's chunks.
    manifest_bytes: int = 64 * MIB
    # Enough to show any file whole; git overflows near 2**30.
    context_lines: int = 1_000_000
    subjects: int = 200

    chunk_bytes: int = 64 * KIB
    # Two chunks, their two headings and the first and last lines fill the smallest page.
    chunk_shown_bytes: int = 3300
    heading_bytes: int = 460
    frame_bytes: int = 480
    # A hunk's `@@` line is never split, so it must fit a chunk even when every byte is escaped.
    hunk_header_bytes: int = 800

    # VS Code, the strictest known client, delivers 8,192 characters whole.
    min_page_bytes: int = 8000
    max_page_bytes: int = 64 * KIB
    term_chars: int = 1000
    # Matching costs the glob's length times the path's, for every path.
    glob_chars: int = 256
    chunks_argument_chars: int = 1000
    # Ten times the largest valid call.
    request_line_bytes: int = MIB
    # About a fifth of a usual context window.
    instructions_chars: int = 100_000

    # A stage's session may take this many model steps, and one more for each chunk that it must read.
    # A careful review of a small change takes about a third of that.
    session_steps: int = 100
    # In the last steps every call is refused, with the advice to answer.
    closing_steps: int = 8
    # Steps in a row that only repeat earlier calls. After half of them, calls are refused in the same way.
    repeated_steps: int = 12
    # One message of a stage's model: ten times the longest valid draft, and past any model's output limit.
    message_chars: int = 700_000
    # A saved result: a row for each of the most paths, with every chunk number of a full capture.
    result_bytes: int = 128 * MIB


LIMITS = Limits()


def mib(size: int) -> str:
    return f"{round(size / MIB, 1):g} MiB"
