mod javascript;
mod python;

use super::{Language, extract};
use crate::shell::found::{UNKNOWN, What};

const FILE: &str = "scripts/main";

/// Checks all that each text does, other than its imports. `?` stands for an unknown part.
fn check(language: Language, cases: &[(&str, &str)]) {
    let show = |what: What| match what {
        What::Command(words) => Some(format!("run {}", words.join(" "))),
        What::Shell(line) => Some(format!("sh {line}")),
        What::Call(url) => Some(format!("call {url}")),
        What::Read(path) => Some(format!("read {path}")),
        What::Write(path) => Some(format!("write {path}")),
        What::Variable(name) => Some(format!("${name}")),
        What::Step(step) => Some(format!("{step:?}")),
        What::Import(_) | What::Tool(_) | What::Sibling(_) => None,
    };
    let mut faults = String::new();
    for (text, expected) in cases {
        let mut shown = Vec::new();
        for line in extract(text, FILE, language).into_iter().filter_map(|found| show(found.what)) {
            shown.extend((!shown.contains(&line)).then_some(line));
        }
        let shown = shown.join("; ").replace(UNKNOWN, "?");
        if shown != *expected {
            faults += &format!("{text}\n  expected: {expected}\n     found: {shown}\n");
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn a_span_is_the_call() {
    let text = "é = 1\nos.system('ls')  # list\n";
    assert_eq!(&text[extract(text, FILE, Language::Python)[0].span.clone()], "os.system('ls')");
}

#[test]
fn a_backtick_in_python_is_stepped_over() {
    check(Language::Python, &[("use `x` here\nos.system('ls')", "sh ls")]);
}

#[test]
fn imports_name_their_package() {
    for (language, text, expected) in [
        (Language::Python, "import a.b as c, d\nfrom e.f import g\nfrom . import h", "a d e"),
        (
            Language::JavaScript,
            "import a from '@s/a/b'\nrequire('node:fs')\nimport './c'",
            "@s/a fs",
        ),
    ] {
        let found: Vec<_> =
            extract(text, FILE, language).into_iter().map(|found| found.what).collect();
        let imports = expected.split(' ').map(|name| What::Import(name.into()));
        assert_eq!(found, imports.collect::<Vec<_>>());
    }
}

#[test]
fn any_text_is_read_and_spans_stay_inside_it() {
    let pieces = "( ) [ ] { } ' \" ` ${ f' ''' \\ \\u \\x / /* // # \n \n\t , . : = => ? + % * < > é \
        \u{f0040} x f 0 def function import from as for in of const return if else self this async \
        os.environ process.env open( fetch( subprocess.run( require( .join( .format( .push( \
        'https://a.test' f(x) def\tf(x): function\tf(x){ x= f=";
    let pieces: Vec<&str> = pieces.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..4000 {
        let piece =
            |_| [pieces[random.usize(..pieces.len())], [" ", ""][random.usize(..2)]].concat();
        let text: String = (0..30).map(piece).collect();
        for language in [Language::Python, Language::JavaScript] {
            for found in extract(&text, FILE, language) {
                assert!(text.get(found.span).is_some(), "{text:?}");
                assert!(!format!("{:?}", found.what).contains("\\u{f00"), "{text:?}");
            }
        }
    }
}

#[test]
fn nesting_and_doubling_are_bounded() {
    for piece in [
        "(",
        "f'{",
        "`${",
        "x=>",
        "x=",
        "f(x=",
        "function f(a=",
        "def f(a=",
        "/[",
        "a.",
        "!",
        "x=x+x\n",
        "x=[x,x]\n",
        "def f(x):\n return [f(x),x]\n",
        "for x in ",
        "const [a]=",
    ] {
        let text = format!("x='ab'\nopen('first')\nfs.readFile('first')\n{}", piece.repeat(3000));
        for language in [Language::Python, Language::JavaScript] {
            assert_eq!(extract(&text, FILE, language)[0].what, What::Read("first".into()));
        }
    }
}
