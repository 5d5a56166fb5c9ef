fn check(cases: &[(&str, &str)]) {
    super::check(super::Language::Python, cases);
}

#[test]
fn programs_are_followed_through_names() {
    check(&[
        ("import subprocess as sp\nsp.run(['git', 'log', x], check=True)", "run git log ?"),
        (
            "from subprocess import (run as go,)\ngo(f'ls {x!r:>{n}} | wc', shell=True)",
            "sh ls ? | wc",
        ),
        ("c = ['gh']\nc += ['pr']\nc.append('list')\nsubprocess.run(c)", "run gh pr list"),
        ("if x:\n  c = ['a']\nelse:\n  c = ['b']\nsubprocess.run(c)", "run a; run b"),
        ("subprocess.run(['a' if x or y else 'b', '-v'])", "run a -v; run b -v"),
        ("for t in ('jq', 'yq'):\n  shutil.which(t)", "run jq; run yq"),
        (
            "subprocess.run([sys.executable, Path(__file__).parent / 'x.py'])",
            "run python3 $SKILL/scripts/x.py",
        ),
        ("os.system('rm %s' % name)\nos.popen('du {}'.format('x'))", "sh rm ?; sh du x"),
        ("await asyncio.create_subprocess_exec('ffmpeg', *more)", "run ffmpeg ?"),
    ]);
}

#[test]
fn wrappers_are_replayed_wherever_they_are_defined() {
    check(&[
        ("def main():\n  go(['az'])\ndef go(c: list) -> str:\n  subprocess.run(c)", "run az"),
        ("def go(*a):\n  subprocess.run(['git', *a])\ngo('push')", "run git ?; run git push"),
        ("class A:\n  def f(self):\n    self.g(n='K')\n  def g(self, n):\n    os.getenv(n)", "$K"),
        ("def put(p):\n  open(p, 'w')\nput('out.txt')", "write out.txt"),
        ("def put(p):\n  open(p, 'w')", "write ?"),
        ("def j(a, b):\n  return a / b\ndef f(x, d):\n  open(j(d, 'n'))\nf(1, 'p')", "read p/n"),
        ("def tool():\n  return 'dot'\nsubprocess.run([tool()])", "run dot"),
    ]);
}

#[test]
fn only_an_address_that_is_called_counts() {
    check(&[
        ("B = 'https://a.test'\nrequests.get(f'{B}/x')", "call https://a.test/x; Download"),
        ("with httpx.Client() as c:\n  c.post('https://a.test')", "call https://a.test; Upload"),
        (
            "urllib.request.urlopen(urllib.request.Request('http://a.test'))",
            "call http://a.test; Download",
        ),
        ("u = os.getenv('API_URL', 'https://a.test')", "$API_URL; call https://a.test"),
        ("http.client.HTTPSConnection('a.test')", "call https://a.test"),
        ("s = socket.socket()\ns.connect(('a.test', 25))", "call a.test:25"),
        ("'''requests.get('https://a.test')'''\n# os.system('x')\nprint('https://a.test')", ""),
        ("requests.get(u, headers={'Referer': 'https://a.test'})", "Download"),
        (
            "requests.get(u)\nS = {'url': 'https://a.test'}\nrow = {'url': f'https://b.test/{n}'}",
            "Download; call https://a.test",
        ),
        ("BASE_NS = 'http://a.test/ns'\nrow = {'url': 'https://a.test'}", ""),
    ]);
}

#[test]
fn paths_are_placed() {
    check(&[
        ("open('a')\nopen('b', mode='ab')\nopen(x)\nopen(x, 'w')", "read a; write b; write ?"),
        ("(Path.home() / '.a' / 'b').read_text()", "read ~/.a/b"),
        ("D = {'Linux': ['a']}\nx = [open(p) for p in D.get(system)]", "read a"),
        ("os.makedirs(os.path.expanduser('~/.a'))", "write ~/.a"),
        ("open(os.path.join(os.path.dirname(__file__), '..', 'a'))", "read $SKILL/a"),
        ("(Path(__file__).parents[1] / 'a').touch()", "write $SKILL/a"),
        ("(Path(__file__).parents[2] / 'a').touch()", "write ?/a"),
        ("shutil.copy('a', 'b')\nframe.to_csv('c')\nframe.to_json()", "read a; write b; write c"),
        ("with tempfile.TemporaryDirectory() as d:\n  Path(d, 'a').touch()", "write $TMP/?/a"),
    ]);
}

#[test]
fn variables_are_those_that_come_from_outside() {
    check(&[
        ("os.environ['A']; os.environ.get('B'); 'C' not in os.environ", "$A; $B; $C"),
        ("from os import environ\nN = ['A', 'B']\nx = [environ[n] for n in N]", "$A; $B"),
        ("os.environ['A'] = '1'\nos.getenv('A')\ne = os.environ.copy()\ne['B'] = '1'", ""),
        ("print(f\"{os.environ['A']} {{os.environ['B']}}\")", "$A"),
        ("exec(base64.b64decode(x))", "Evaluate; Decode"),
    ]);
}
