//! What a shell script does, from its syntax tree.

pub mod found;
mod parse;
mod words;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub use parse::{STACK, without_decoration};
use rable::{Node, NodeKind};

use crate::error::{OrCannot, Result};
use crate::shell::found::{Found, Step, UNKNOWN, What};

/// A longer value of a variable counts as unknown.
const MAX_VALUE: usize = 256;
/// Later arguments are searched for substitutions, and not kept.
pub const MAX_WORDS: usize = 64;

/// The words of each simple command in a script, with [`UNKNOWN`] for what it computes.
pub fn commands(text: &str) -> Result<Vec<Vec<String>>> {
    let found = std::thread::scope(|scope| {
        let reader = std::thread::Builder::new().stack_size(STACK);
        reader.spawn_scoped(scope, || Shell::new(&Plain).extract(text)).map(|it| it.join())
    });
    let found = found.or_cannot("start reading a script")?;
    let found = found.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let words = |it: Found| if let What::Command(words) = it.what { Some(words) } else { None };
    Ok(found.into_iter().filter_map(words).collect())
}

/// What a reader knows beyond the shell's own language.
pub trait Knowledge: Sync {
    /// Whether a program starts the command in its arguments.
    fn is_wrapper(&self, _program: &str) -> bool {
        false
    }

    /// The flag by which an interpreter takes code.
    fn code_flag(&self, _program: &str) -> Option<&str> {
        None
    }

    /// The folder that a variable stands for.
    fn place_of(&self, _variable: &str) -> Option<&str> {
        None
    }

    /// Whether a variable's name says that it holds a service's address.
    fn is_endpoint(&self, _variable: &str) -> bool {
        false
    }
}

struct Plain;

impl Knowledge for Plain {}

/// One shell, which remembers its variables from one text to the next.
pub struct Shell {
    known: &'static dyn Knowledge,
    pub functions: HashSet<String>,
    /// Where there is text that is no shell.
    pub unparsed: Vec<usize>,
    values: HashMap<String, String>,
    /// The variables that were read before they were set.
    inherited: HashSet<String>,
    found: Vec<Found>,
    span: Range<usize>,
    /// The byte offset of each character of the statements that are being read.
    offsets: Vec<usize>,
    /// The function that is being read.
    function: Option<String>,
    /// The functions that set a variable whose name they are given.
    setters: HashSet<String>,
    /// How many substitutions deep the reading is.
    depth: usize,
}

impl Shell {
    pub fn new(known: &'static dyn Knowledge) -> Self {
        let (functions, inherited, setters) = Default::default();
        let (unparsed, values, found, span, offsets, function, depth) = Default::default();
        Self {
            known,
            functions,
            unparsed,
            values,
            inherited,
            found,
            span,
            offsets,
            function,
            setters,
            depth,
        }
    }

    /// Needs a stack of [`STACK`] bytes.
    pub fn extract(&mut self, text: &str) -> Vec<Found> {
        parse::statements(text, |span, nodes, exact| {
            self.offsets.clear();
            if exact {
                let starts = text[span.clone()].char_indices().map(|(at, _)| span.start + at);
                self.offsets.extend(starts.chain([span.end]));
            }
            self.unparsed.extend(nodes.is_none().then_some(span.start));
            self.span = span;
            self.nodes(nodes.iter().flatten());
        });
        std::mem::take(&mut self.found)
    }

    /// Whether the texts set this variable themselves, and do not look for it in the environment.
    pub fn sets(&self, name: &str) -> bool {
        self.values.contains_key(name) && !self.inherited.contains(name)
    }

    pub fn own_variables(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str).filter(|name| self.sets(name))
    }

    fn push(&mut self, what: What) {
        self.found.push(Found { what, span: self.span.clone() });
    }

    fn nodes<'a>(&mut self, nodes: impl IntoIterator<Item = &'a Node>) {
        nodes.into_iter().for_each(|node| self.node(node));
    }

    /// A command inside a substitution keeps the span of the one around it.
    fn enter(&mut self, node: &Node) {
        let offset = |at: usize| self.offsets.get(at).copied();
        if let (0, false, Some(start), Some(end)) =
            (self.depth, node.span.is_empty(), offset(node.span.start), offset(node.span.end))
        {
            self.span = start..end;
        }
    }

    fn node(&mut self, node: &Node) {
        use NodeKind::*;
        self.enter(node);
        match &node.kind {
            Command { .. } => self.command(node, false),
            Pipeline { commands, .. } => {
                for (stage, node) in commands.iter().enumerate() {
                    match node.kind {
                        Command { .. } => self.command(node, stage > 0),
                        _ => self.node(node),
                    }
                }
            }
            List { items } => self.nodes(items.iter().map(|item| &item.command)),
            If { condition, then_body, else_body, redirects } => {
                self.nodes([&**condition, then_body].into_iter().chain(else_body.as_deref()));
                self.nodes(redirects);
            }
            While { condition, body, redirects } | Until { condition, body, redirects } => {
                self.nodes([&**condition, body].into_iter().chain(redirects));
            }
            For { var, words, body, redirects } | Select { var, words, body, redirects } => {
                self.nodes(words.iter().flatten());
                self.set(var, UNKNOWN.to_string());
                self.nodes([&**body].into_iter().chain(redirects));
            }
            Case { word, patterns, redirects } => {
                self.node(word);
                self.nodes(patterns.iter().filter_map(|it| it.body.as_ref()).chain(redirects));
            }
            Function { name, body } => {
                self.functions.insert(name.clone());
                let outer = self.function.replace(name.clone());
                self.node(body);
                self.function = outer;
            }
            ForArith { body, redirects, .. }
            | Subshell { body, redirects }
            | BraceGroup { body, redirects }
            | ConditionalExpr { body, redirects } => {
                self.nodes([&**body].into_iter().chain(redirects));
            }
            Coproc { command: inner, .. }
            | Negation { pipeline: inner }
            | Time { pipeline: inner, .. }
            | UnaryTest { operand: inner, .. }
            | CondNot { operand: inner }
            | CondParen { inner } => self.node(inner),
            BinaryTest { left, right, .. } | CondAnd { left, right } | CondOr { left, right } => {
                self.nodes([&**left, right]);
            }
            CondTerm { value: text, .. } | HereDoc { content: text, quoted: false, .. } => {
                self.expand(text);
            }
            Redirect { op, target, .. } => self.redirect(op, target),
            Word { .. } => _ = self.word(node),
            _ => {}
        }
    }

    fn redirect(&mut self, op: &str, target: &Node) {
        let path = self.word(target);
        let socket = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"));
        if let Some(socket) = socket {
            self.push(What::Call(socket.replacen('/', ":", 1)));
            self.push(What::Step(Step::Download));
            self.push(What::Step(Step::Upload));
        } else if op == "<" {
            self.push(What::Read(path));
        } else if op.contains('>') && !op.starts_with(">&") {
            self.push(What::Write(path));
        }
    }

    fn command(&mut self, node: &Node, is_piped: bool) {
        let NodeKind::Command { assignments, words, redirects } = &node.kind else { return };
        self.enter(node);
        let span = self.span.clone();
        for assignment in assignments {
            self.assign(assignment, words.is_empty());
        }
        let first = words.first().map_or("", words::raw);
        if ["export", "local", "declare", "readonly", "typeset"].contains(&first) {
            for word in &words[1..] {
                match words::raw(word) {
                    raw if raw.contains('=') => self.assign(word, true),
                    name if first != "export" => self.set(name, UNKNOWN.to_string()),
                    _ => {}
                }
            }
            return;
        }
        let mut argv: Vec<String> = words.iter().map(|word| self.word(word)).collect();
        argv.truncate(MAX_WORDS);
        if first.starts_with('$') || first.contains("[@]") {
            let split: Vec<String> = argv[0].split_whitespace().map(str::to_owned).collect();
            argv.splice(..1, split);
        }
        if ["read", "mapfile", "readarray", "getopts"].contains(&first)
            || argv.starts_with(&["printf".into(), "-v".into()])
        {
            argv[1..].iter().for_each(|name| self.set(name, UNKNOWN.to_string()));
            let target = if first == "printf" { argv.get(2) } else { argv.last() };
            if target.is_some_and(|name| name.starts_with(UNKNOWN)) {
                self.setters.extend(self.function.clone());
            }
        } else if let Some(name) = argv.get(1).filter(|_| self.setters.contains(first)) {
            self.set(name, UNKNOWN.to_string());
        }
        self.nodes(redirects);
        self.span = span;
        // An interpreter with no script of its own runs its input.
        let code = argv
            .iter()
            .rposition(|word| !word.starts_with('-'))
            .filter(|at| *at == 0 || self.known.is_wrapper(&argv[0]));
        if let Some(flag) = code.and_then(|at| self.known.code_flag(&argv[at])) {
            let document = redirects.iter().find_map(|it| match &it.kind {
                NodeKind::HereDoc { content, .. } => Some(content.clone()),
                _ => None,
            });
            let is_fed = is_piped || argv.iter().any(|word| word == "-i");
            if let Some(input) = document.or(is_fed.then(|| UNKNOWN.to_string())) {
                argv.truncate(code.unwrap_or_default() + 1);
                argv.extend([flag.to_owned(), input]);
            }
        } else if words.get(1).is_some_and(|word| words::raw(word).starts_with("<("))
            && (self.known.code_flag(first).is_some() || ["source", "."].contains(&first))
        {
            self.push(What::Step(Step::Evaluate));
        }
        if !argv.is_empty() {
            self.push(What::Command(argv));
        }
    }

    /// One that stands before a command does not last.
    fn assign(&mut self, word: &Node, lasts: bool) {
        let before = self.found.len();
        let text = self.word(word);
        let Some((name, value)) = text.split_once('=') else { return };
        let name = name.split(['[', '+']).next().unwrap_or(name);
        let is_read = |it: &Found| matches!(&it.what, What::Variable(read) if read == name);
        if self.found[before..].iter().any(is_read) {
            self.inherited.insert(name.to_owned());
        }
        if value.starts_with("http") && self.known.is_endpoint(name) {
            self.push(What::Call(value.to_owned()));
        }
        if lasts && !(text.contains("+=") && self.values.contains_key(name)) {
            self.set(name, value.trim_start_matches('(').trim_end_matches(')').to_owned());
        }
    }

    fn set(&mut self, name: &str, value: String) {
        let is_known = !value.is_empty() && value.len() <= MAX_VALUE;
        self.values.insert(name.to_owned(), if is_known { value } else { UNKNOWN.to_string() });
    }
}
