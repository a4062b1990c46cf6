"""Forms of real code that are easy to misread. Each definition spans its lines marked FIRST to LAST."""

import pytest

from tests.support.replies import Captured
from tests.tools.source.samples import line_of

LATER = "\nfunction later() { // FIRST\n  hit()\n} // LAST\n"
FORMS = {
    "string.py": 'class A:\n    def f(self):  # FIRST\n        return """\nhit()\n"""  # LAST\n\n    x = 1\n',
    "docstring.py": 'def f():  # FIRST\n    """hit() LAST"""\n\n"""Another."""\n',
    "decorated.py": 'f(\n    1,\n)\n@route(  # FIRST\n    "/x",\n)\ndef f():\n    hit()  # LAST\n',
    "comment-in-pattern.ts": "const a = s.replace(/\\/*$/, '')" + LATER,
    "tick-in-pattern.ts": "const a = s.replace(/`/g, '')" + LATER,
    "nested.ts": "const a = `${x ? `it's ${x}` : ''}`" + LATER,
    "route.ts": "app.get('/x', async (req, res) => { // FIRST\n  hit()\n}) // LAST\nlisten()\n",
    "suite.ts": "describe('a', () => {\n  it('b', function () { // FIRST\n    hit()\n  }) // LAST\n})\n",
    "loop.ts": "function f() { // FIRST\n  all.forEach((x) => {\n    hit()\n  })\n} // LAST\n",
    "component.tsx": "const C = ({ a }: P) => ( // FIRST\n  <b>{hit()}</b>\n) // LAST\nuse(C)\n",
    "Throws.java": "class A {\n  void f() // FIRST\n    throws B,\n      C {\n    hit();\n  } // LAST\n}\n",
    "Default.java": "interface A {\n  default void f() { // FIRST\n    hit();\n  } // LAST\n}\n",
    "Switch.java": "class A {\n  void f() { // FIRST\n    B b = switch (a) {\n      hit();\n    };\n  } // LAST\n}\n",
    "raw.rs": 'fn a() {\n    r"C:\\";\n}\npub extern "C" fn b() { // FIRST\n    hit();\n} // LAST\n',
    "command.go": "var c = &Command{\n\tRun: func(c *C) error { // FIRST\n\t\thit()\n\t}, // LAST\n}\n",
    "label.c": "int f(void) // FIRST\n{\nfail: cleanup();\n  hit();\n} // LAST\n",
}


@pytest.mark.parametrize("path", FORMS)
def test_around_gives_the_whole_definition(repo, opened, path):
    first, hit, last = (line_of(FORMS[path], word) for word in ("FIRST", "hit(", "LAST"))
    shown = opened(repo.write({path: FORMS[path]})).numbered("read", path=path, around=hit)
    assert [number for _, number, _ in shown] == list(range(first, last + 1))


@pytest.mark.parametrize(
    "opening",
    ["handle = (e: Event) => {", "load: async (id) => {", "it('works', async () => {", "constructor("],
)
def test_a_scripts_hunk_is_headed_by_its_own_function(repo, opening):
    text = f"class A {{\n  async before() {{\n  }}\n  {opening}\n    all.map((x) => {{\n      old()\n"
    repo.commit({"a.ts": text}).write({"a.ts": text.replace("old", "new")})
    assert f"@@ {opening}\n" in Captured(repo, context=0).call("read")
