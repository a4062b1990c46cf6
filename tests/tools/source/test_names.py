"""`source_read` by name. In each sample `wanted` is defined on the lines marked YES, and only used on the others."""

import pytest

from evidence_server.tools.source.outline import OUTLINE_BYTES
from tests.support.repos import numbered
from tests.tools.source.samples import SAMPLES, line_of

FORMS = {
    "constant.py": "wanted = {  # YES\n    1: 2,  # YES\n}  # YES\nf(\n    wanted=1,\n)\ndef g():\n    wanted = 2\n",
    "attribute.py": 'class A:\n    wanted: int = 1  # YES\n    """\n    def wanted():\n    """\nwanted == 1\n',
    "marked.py": "\ufeffdef wanted():  # YES\r\n    pass  # YES\r\nwanted()\r\n",
    "macro.h": "#ifndef wanted\n#\tdefine wanted(x) /* YES */ \\\n  (x) /* YES */\n#endif\nwanted(int) f(void) {\n}\n",
    "struct.c": "struct wanted;\nstruct wanted { // YES\n  int a; // YES\n}; // YES\nstruct wanted *f(void) {\n}\n",
    "typedef.c": "int a;\ntypedef struct { // YES\n  int a; // YES\n} wanted; // YES\nwanted b;\n",
    "both.c": "typedef struct wanted { // YES\n  int a; // YES\n} wanted; // YES\n",
    "pointer.c": "typedef int (*wanted)(void); // YES\ntypedef int (*other)(wanted a);\n",
    "prototype.c": "int wanted(void);\nAPI(int) wanted(void) { return 1; } // YES\nvoid f() {\n  wanted();\n}\n",
    "inner.c": "int wanted() // YES\n{ // YES\n#define A { /* YES */ \\\n} // YES\n  b(); // YES\n} // YES\n",
    "enum.c": "enum kind\n{\n  wanted = 1, // YES\n  other\n};\nint all[] = {\n  wanted,\n};\n",
    "group.go": "const (\n\twanted = iota // YES\n)\nfunc f() {\n\twanted := 1\n\tvar wanted int\n}\n",
    "type.go": "type wanted struct { // YES\n} // YES\nfunc (w wanted) f() {}\n",
    "arrow.ts": "const wanted = () => 1 // YES\nfunction f(\n  wanted: () => void,\n) {\n  wanted()\n}\n",
    "private.ts": "class A {\n  #wanted() { // YES\n  } // YES\n  f() {\n    wanted(() => {\n    })\n  }\n}\n",
    "type.ts": "import { type wanted } from 'a'\nexport type wanted = // YES\n  | 1 // YES\nlet a: wanted\n",
    "object.js": "export default {\n  wanted() { // YES\n  }, // YES\n  other: wanted(),\n}\n",
    "Constructor.java": "class wanted { // YES\n  wanted() { // YES\n  } // YES\n} // YES\n",
    "Constant.java": "class A {\n  static final int wanted = 1; // YES\n  int b = wanted();\n}\n",
    "Marks.java": "class A {\n  @A(1) void wanted() {} // YES\n  " + "@a(b) " * 45 + "int c = wanted;\n}\n",
    "Uneven.java": "class A {\n void f() {\n    wanted();\n  }\n  abstract void wanted(); // YES\n}\n",
    "macro.rs": "macro_rules! wanted { // YES\n} // YES\nimpl wanted {\n}\nfn f(a: &'static wanted) {}\n",
    "variant.rs": "enum A {\n    wanted(u8), // YES\n}\nfn f() {\n    wanted(1)\n}\n",
}


@pytest.fixture
def tools_for(repo, opened):
    return lambda files, **options: opened(repo.commit(files).commit(), commit="HEAD", **options)


def test_a_method_is_given_whole_in_each_language(tools_for):
    shown = tools_for(SAMPLES).defined("wanted")
    for path, text in SAMPLES.items():
        numbers = [number for own, number, _ in shown if own == path]
        assert line_of(text, "OPENS") - numbers[0] in (0, 1), path  # a decorator, a comment or a return type
        assert numbers == list(range(numbers[0], line_of(text, "ENDS") + 1)), path


def test_each_form_of_definition_is_found_and_no_use(tools_for):
    expected = []
    for path in sorted(FORMS):
        expected += [(path, number) for number, line in enumerate(FORMS[path].split("\n"), 1) if "YES" in line]
    assert [(path, number) for path, number, _ in tools_for(FORMS).defined("wanted")] == expected


def test_the_reply_has_the_documented_form(tools_for):
    reply = tools_for({"a.py": "class A:\n\n  def load():\n    return 1\n"}).call("read", name="load")
    assert reply.split(" | ", 1)[1].split("\n") == [
        "source_read | 1 definition | page 1 of 1",
        "not searched: files outside git; other languages",
        "## a.py | new side | defined at 3-4 in: class A:",
        "3   def load():",
        "4     return 1",
        "-- end of page 1 of 1",
    ]


def test_an_owner_or_a_path_chooses_among_definitions(tools_for):
    method = "class {}:\n    def save(self): ...\n"
    tools = tools_for({"a/x.py": method.format("A"), "b/x.py": method.format("B"), "c.go": "func (c *C) save() {}\n"})

    def paths(name, **arguments):
        return [path for path, _, _ in tools.defined(name, **arguments)]

    assert paths("B.save") == paths("B::save(force)") == paths("save", path="b") == ["b/x.py"]
    assert paths("C.save") == paths("save", path="*.go") == ["c.go"]
    assert paths("self.other.save") == paths("def save") == ["a/x.py", "b/x.py", "c.go"]


def test_changed_files_come_first_and_the_old_side_has_what_was_removed(repo, opened):
    repo.commit({"a.py": "def f(): ...\n", "z.py": "def gone(): ...\n"}).write({"z.py": "def f(): ...\n"})
    tools = opened(repo)
    assert [path for path, _, _ in tools.defined("f")] == ["z.py", "a.py"]
    assert tools.defined("gone", side="old") == [("z.py", 1, "def gone(): ...")]


def test_a_long_definition_is_paged_and_those_past_fifty_are_counted(tools_for):
    many = {f"m{number}.py": "def f(): ...\n" * 2 for number in range(40)}
    tools = tools_for(many | {"long.py": "def long():\n" + numbered("    step =", 2000)})
    assert [number for _, number, _ in tools.defined("long")] == list(range(1, 2002))
    assert len(tools.defined("f")) == 50
    assert "| 80 definitions |" in tools.call("read", name="f")
    assert "note: 30 more" in tools.call("read", name="f")


@pytest.mark.parametrize("name", ["absent", "used", "in_ruby"])
def test_with_no_definition_the_search_is_named(tools_for, name):
    reply = tools_for({"a.py": "used()\n", "a.rb": "def in_ruby\nend\n"}).call("read", name=name)
    assert reply.startswith("error: not_found: no definition")
    assert f'source_search {{"term": "{name}", "word": true}}' in reply


def test_hidden_and_huge_files_are_counted_and_never_shown(tools_for):
    huge = "def f(): ...\n" + "#\n" * OUTLINE_BYTES
    tools = tools_for({"private/a.py": "def f(): ...\n", "huge.py": huge}, exclude=["private"])
    assert "not searched: 1 larger than 2 MiB (huge.py); 1 excluded or withheld" in tools.call("read", name="f")
    assert "no source tool reaches it" in tools.call("read", name="f", path="private/a.py")


def test_a_secret_is_neither_shown_in_a_definition_nor_found_as_a_name(tools_for):
    token = "ghp_" + "a1B2" * 9
    tools = tools_for({"a.py": f'KEY = "{token}"\nclass A({token}):\n  def f(): ...\ndef {token}(): ...\n'})
    for name in ("KEY", "f"):
        assert "[secret: " in tools.call("read", name=name)
        assert token not in tools.call("read", name=name)
    assert tools.call("read", name=token).startswith("error: not_found: ")


@pytest.mark.parametrize("arguments", [{}, {"name": "f", "lines": "1"}, {"name": "f", "around": 1}, {"name": "\n"}])
def test_a_call_that_names_nothing_or_two_things_is_refused(tools_for, arguments):
    assert tools_for({"a.py": "f = 1\n"}).call("read", **arguments).startswith("error: invalid_arguments: ")
