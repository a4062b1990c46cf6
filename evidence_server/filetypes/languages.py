"""The programming languages whose definitions we can find, and git's patterns for their hunk headings.

A file's name alone decides: a repository's attributes have no say.
"""

# By the name of git's pattern for a hunk's heading.
SUFFIXES = {
    "python": ("py", "pyi"),
    "cpp": ("c", "h", "cc", "cpp", "cxx", "hh", "hpp"),
    "csharp": ("cs",),
    "golang": ("go",),
    "java": ("java",),
    "rust": ("rs",),
    "script": ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"),
}
# git has no pattern for JavaScript or TypeScript. A line that opens with `!` rules a line out.
SCRIPT_HEADINGS = "\n".join(
    (
        "!^[ \t]*(if|else|for|while|do|switch|case|catch|return|await|new|throw|import)([ (]|$)",
        "^[ \t]*(((export|default|declare|abstract|async) +)*(function|class|interface|enum|namespace)[ *(].*)$",
        "^((export +)?(const|let|var|type) .*=.*[{(].*)$",
        "^[ \t]*(((public|private|protected|static|async|get|set|override) +)+[#$_A-Za-z0-9]+[(<].*)$",
        "^[ \t]+((constructor[(].*)|((readonly +)?[#$_A-Za-z0-9]+ *[=:] *(async +)?[(].*=> *[{]))$",
        "^[ \t]*([$._A-Za-z0-9]+[(]['\"`].*(=>|function.*[)]) *[{])$",
        "^[ \t]+([#$_A-Za-z0-9]+(<.*>)?[(][^()]*[)](:.*)? *[{]) *$",
    )
)

_BY_SUFFIX = {f".{suffix}": language for language, suffixes in SUFFIXES.items() for suffix in suffixes}


def language_of(path: str) -> str | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])
