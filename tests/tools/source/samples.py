"""A method with a long signature in each language, and what may mislead a search for its ends.

`OPENS` and `ENDS` mark its first and last lines. `target` is called in it, and `after` outside it.
"""

SAMPLES = {
    "a.py": """\
class Context:
    def before(self):
        return 1

    @cached
    def wanted(  # OPENS
        self,
        first: int,
    ) -> dict[str, int]:
        text = \"\"\"
def not_code():
\"\"\"
# a comment at the margin
        if first:
            target(first)
        return {}  # ENDS


after()
""",
    "a.c": """\
static int before(void) { return 1; }

static CURLcode
wanted(struct easy *data, /* OPENS */
       const char *text)
{
#ifdef ONE
  if(data) {
#else
  if(data &&
     valid(text)) {
#endif
    list_for_each(item, data) {
out:
      target("}");
    }
  }
  return 0;
} /* ENDS */

int value = after();
""",
    "a.go": """\
package a

// wanted does it.
func (s *Server) wanted( // OPENS
\tfirst int,
) (int, error) {
\ttext := `
func notCode() {
`
loop:
\tfor {
\t\tgo func() {
\t\t\ttarget(text)
\t\t}()
\t}
} // ENDS

var value = after()
""",
    "a.ts": """\
export class Server {
  before() {}

  private async wanted<T>({ // OPENS
    first,
  }: Options<T>): Promise<void> {
    const options = {
      name: 'it"s',
    }
    log(options)
    for (const item of first) {
      items.forEach((each) => {
        target(each)
      })
    }
  } // ENDS
}

after()
""",
    "b.ts": """\
export const wanted = async ( // OPENS
  first: number,
): Promise<void> => {
  const one = 1
  const two = 2
  if (first) {
    target(`${first}`)
  }
} // ENDS
after()
""",
    "A.java": """\
public class A {
    @Override
    public <T> List<T> wanted(int first, // OPENS
            String second)
            throws IOException {
        int one = 1;
        try {
            synchronized (this) {
                target(first);
            }
        } catch (Exception error) {
        }
    } // ENDS
}
int value = after();
""",
    "a.rs": """\
impl<'a> Server<'a> {
    #[inline]
    pub(crate) async fn wanted<T>( // OPENS
        &'a self,
    ) -> Result<T>
    where
        T: Clone,
    {
        match self.kind {
            '"' => target(self),
        }
    } // ENDS
}
const VALUE: u8 = after();
""",
}


def line_of(text, word):
    return next(number for number, line in enumerate(text.split("\n"), 1) if word in line)
