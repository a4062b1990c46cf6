"""Which lines of a file define a name, in each language that has an outline.

A form is a pattern for the line, and one for the line that it is indented under. That tells a method from a call, and
a constant from a local variable. The first alone is tried on a search's hits, so most files need no outline.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from evidence_server.filetypes.languages import language_of
from evidence_server.tools.source.outline import Outline
from evidence_server.tools.terms import Term

# A name is defined near the start of its line. This bounds the patterns' time on a minified file.
_START_BYTES = 300


class _Form(NamedTuple):
    """One way to define `NAME`. `line` is matched after the indentation. Without a body, some forms only declare."""

    line: bytes
    under: bytes = b""
    needs_body: bool = False


_AT_TOP = rb"$|\s*(?:export |declare )*(?:namespace|module|extern)\b"
_IN_A_TYPE = rb"[^=(]*\b(?:class|interface|enum|record|struct)\b|.*\bnew [\w.<>?, ]+\(.*\) *\{$|.*= *class\b"
_FUNCTION = rb"(?:async *)?(?:function\b|[\w$]+ *=>|[(<].*=>|(?:<.*>)?\($)"
_VARIANT = _Form(rb"(?:\w+, *)*NAME *(?:[,={(]|$)", under=rb"[^=]*\benum\b[^()]*$")
_JAVA_FORMS = (
    _Form(rb"[\w\s@-]*\b(?:class|interface|enum|record|struct) +NAME"),
    _VARIANT,
    _Form(rb"(?:@\w+(?:\([^()]*\))? +)*+(?:[^=(]*[ >\]])?NAME *(?:<[\w, ]*>)?\(", under=_IN_A_TYPE),
    _Form(rb"[^=(]*\b(?:final|const|static)\b[^=(]* NAME[\[\] ]*(?:[=;]|$)", under=_IN_A_TYPE),
    _Form(rb"[^=(]* NAME *=", under=rb"[^=(]*\binterface\b"),
)
_FORMS = {
    "python": (
        _Form(rb"(?:async +)?(?:def|class|type) +NAME"),
        _Form(rb"(?:\w+ *[,=] *)*NAME[\w, ]*[:=](?!=)", under=rb"$|\s*class\b|(?:if|elif|else|try|except|with)\b"),
    ),
    "golang": (
        _Form(rb"func *(?:\([^()]*\) *)?NAME|type +NAME"),
        _Form(rb"(?:const|var) +(?:\w+, *)*NAME", under=_AT_TOP),
        _Form(rb"(?:\w+, *)*NAME", under=rb"(?:\s*const|var|\s*type) *\($"),
        _Form(rb"NAME\(", under=rb".*\binterface *\{$"),
    ),
    "rust": (
        _Form(rb"""(?:\w+(?:\([\w: ]*\))? +|"\w*" +)*(?:fn|struct|enum|union|trait|type|mod|macro_rules!) +NAME"""),
        _Form(rb"(?:pub(?:\([\w: ]*\))? +)?(?:const|static) +(?:mut +|ref +)?NAME *:"),
        _Form(_VARIANT.line, under=rb"[^=]*\benum\b"),
    ),
    "cpp": (
        _Form(rb"#\s*define\s+NAME"),
        _Form(rb"[\w\s]*\b(?:class|struct|union|enum|namespace)\s+NAME\s*(?:[{:]|final\b|$)"),
        _Form(rb"typedef\b(?:[^(]*\bNAME\s*[;,\[(]|[^(]*\([\w\s]*\**\s*NAME\s*\))|using +NAME *="),
        _Form(rb"\}[\w\s,*]*\bNAME[\w\s,*]*;", under=rb"\s*typedef\b"),
        # A macro may stand for the type that a function returns.
        _Form(rb"(?:\w+\([^()]*\)\s)?[^=(]*\bNAME\s*\((?![^()]*\)[\s*]+\w+\()", _AT_TOP + b"|" + _IN_A_TYPE, True),
        _Form(rb"(?!extern\b|typedef\b)\w[^=(]*[\s*]NAME\s*(?:\[.*\]\s*)?=", under=_AT_TOP),
        _VARIANT,
    ),
    "script": (
        _Form(rb"[\w\s]*\b(?:function[\s*]+|(?:class|interface|enum|namespace) +)NAME|[\w\s]*\btype +NAME *[<=]"),
        _Form(rb"[\w\s]*\b(?:const|let|var) +NAME", under=_AT_TOP),
        # A function as a value, but not in a list of parameters.
        _Form(rb"(?:\w+ +)*(?:[\w$]+\.)*#?NAME(?: *:[^=]+)? *[=:] *" + _FUNCTION, under=rb"(?!.*\($)"),
        _Form(rb"(?:\w+ +)*[*#]?NAME\?? *(?:[(<]|(?::.*)?=)", under=_IN_A_TYPE),
        _Form(rb"(?:\w+ +)*\*?NAME *[(<]", under=rb".*(?:[=:(,]|return|default) *\{$", needs_body=True),
        _VARIANT,
    ),
    "java": _JAVA_FORMS,
    "csharp": _JAVA_FORMS,
}


class DefiningLines:
    """Finds the lines that define one name. With an `owner`, such as a class or a module, only that one's count."""

    def __init__(self, name: str, owner: str) -> None:
        self.term = Term(name, ignore_case=False, word=True)
        self._word = rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode())
        self._owner = Term(owner, ignore_case=False, word=True) if owner else None

    def likely(self, path: str, text: bytes) -> list[int]:
        """Return the numbers of the lines that look like a definition by themselves."""
        hits = self.term.hits_in_file(text, range(len(text)))
        return [number for number, hit in hits if any(self._forms_of(path, hit.text))]

    def among(self, likely: list[int], path: str, outline: Outline) -> list[int]:
        """Return those of the lines that are definitions. A constructor is only a part of its class."""
        found = {number for number in likely if self._defines(path, outline, number)}
        return sorted(number for number in found if outline.parent(number) not in found)

    def _defines(self, path: str, outline: Outline, number: int) -> bool:
        line = outline.code(number)
        parent = outline.code(outline.parent(number))[:_START_BYTES]
        if self._owner and not self._owner.count(b" ".join([path.encode(), parent, line.rpartition(b"(")[0]])):
            return False
        forms = [form for form in self._forms_of(path, line) if re.match(form.under, parent)]
        return any(not form.needs_body or outline.has_body(number) for form in forms)

    def _forms_of(self, path: str, line: bytes) -> Iterator[_Form]:
        start = line.removeprefix(BOM_UTF8).strip()[:_START_BYTES]
        for form in _FORMS[language_of(path) or ""]:
            if re.match(form.line.replace(b"NAME", self._word), start):
                yield form
