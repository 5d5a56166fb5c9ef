fn check(cases: &[(&str, &str)]) {
    super::check(super::Language::JavaScript, cases);
}

#[test]
fn programs_are_followed_through_names() {
    check(&[
        ("const { spawn: go } = require('node:child_process'); go('git', ['log'])", "run git log"),
        ("import * as cp from 'child_process'\ncp.execSync(`ls ${x} | wc`)", "sh ls ? | wc"),
        (
            "import { exec } from 'child_process'\nconst go = util.promisify(exec)\ngo('ls')",
            "sh ls",
        ),
        ("import { $ } from 'zx'\nawait $`gh pr view ${n}`", "sh gh pr view ?"),
        ("import { execa } from 'execa'\nexeca(x ? 'a' : 'b', ['-v'])", "run a -v; run b -v"),
        ("new Deno.Command('git', { args: ['log'] }); Bun.spawn(['ls'])", "run git log; run ls"),
        ("/a'b[/]/.exec('ls'); x = a / 2; execSync('pwd') // execSync('no')", "sh pwd"),
    ]);
}

#[test]
fn wrappers_are_replayed_wherever_they_are_defined() {
    check(&[
        ("go('ls')\nfunction go(c: string): { a: 1 } { return execSync(c) }", "sh ls; sh ?"),
        ("const go = async (c, a = []) => spawnSync(c, a)\ngo('git', ['log'])", "run git log"),
        ("class A {\n  f() { this.g('K') }\n  g(n) { return process.env[n] }\n}", "$K"),
    ]);
}

#[test]
fn only_an_address_that_is_called_counts() {
    check(&[
        (
            "const u: string = 'https://a.test'\nfetch(new URL('/x', u))",
            "call https://a.test/x; Download",
        ),
        ("axios.post<T>('https://a.test', x)", "call https://a.test; Upload"),
        ("https.request({ hostname: 'a.test' })", "call https://a.test; Download"),
        ("net.connect(25, 'a.test')", "call a.test:25"),
        ("const API = process.env.API ?? 'https://a.test'", "call https://a.test; $API"),
        ("/* fetch('https://a.test') */ console.log(`see https://a.test`)", ""),
    ]);
}

#[test]
fn paths_are_placed() {
    check(&[
        ("fs.readFileSync(path.join(__dirname, '..', 'a'))", "read $SKILL/a"),
        ("fs.readFileSync(new URL('a', import.meta.url))", "read $SKILL/scripts/a"),
        ("import { writeFile } from 'fs/promises'\nwriteFile(`${os.homedir()}/a`)", "write ~/a"),
        ("fs.promises.mkdir(x); fs.openSync('a', 'r+')", "write ?; write a"),
    ]);
}

#[test]
fn variables_are_those_that_come_from_outside() {
    check(&[
        ("process.env.A; process.env?.['B']; Deno.env.get('C')", "$A; $B; $C"),
        ("const { A, B: b = '1' } = process.env", "$A; $B"),
        ("['A', 'B'].filter(n => !process.env[n])", "$A; $B"),
        ("process.env.A = '1'\nuse(process.env.A)\nprocess.env.B = process.env.B || '1'", "$B"),
        ("eval(Buffer.from(x, 'base64').toString())", "Evaluate; Decode"),
    ]);
}
