//! Step 3: a program and its arguments.

use super::Check;
use super::profile::{Options, PROFILE};
use crate::policy::Action;
use crate::state::ResolvedSkill;

/// Programs that start one another, as in `env nice git`.
const MAX_CHAIN: usize = 16;

pub fn check(argv: &[String], skill: &ResolvedSkill) -> Check {
    if argv.iter().any(|word| word.contains('\0')) {
        return Err("an argument holds a NUL".into());
    }
    if let Some(operator) = argv.iter().find(|word| PROFILE.operators.contains(word)) {
        return Err(format!("the argument `{operator}` is a shell operator"));
    }
    let mut command = argv;
    for links in 1.. {
        let [program, arguments @ ..] = command else { return Err("`argv` is empty".into()) };
        if program.is_empty() || program.contains(['/', '\\']) {
            return Err("a program is given by its name, and not by a path".into());
        }
        // A file system may ignore case.
        command = started_by(&program.to_lowercase(), arguments)?;
        let path = skill.policy.programs.find(program.as_ref(), &skill.context);
        let path = path.ok_or_else(|| format!("`{program}` is not installed"))?;
        let decided = skill.policy.decide(Action::Exec(&path));
        decided.map_err(|denial| format!("`{program}` may not run: {denial}"))?;
        // A link is what it leads to: `rbash` is bash.
        let real = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if command.is_empty() && !PROFILE.multi_call.contains(&real) {
            command = started_by(&real, arguments)?;
        }
        if command.is_empty() {
            break;
        } else if links == MAX_CHAIN {
            return Err(format!("more than {MAX_CHAIN} programs start one another"));
        }
    }
    match &skill.config.review.commands {
        Some(prefixes) if !prefixes.iter().any(|prefix| argv.starts_with(prefix)) => {
            Err("it starts with none of `review.commands` in config.yaml".into())
        }
        _ => Ok(()),
    }
}

/// Refuses what no approval allows. Returns the command that this one starts, which may be empty.
fn started_by<'a>(name: &str, arguments: &'a [String]) -> Result<&'a [String], String> {
    let is_among = |names: &[String]| names.iter().any(|it| Some(&**it) == name.split('.').next());
    if is_among(&PROFILE.destructive) {
        return Err(format!("`{name}` is destructive"));
    }
    let hides_command = is_among(&PROFILE.opaque)
        || is_among(&PROFILE.shells) && has_inline_script(arguments)
        || name == "find" && arguments.iter().any(|word| PROFILE.find_actions.contains(word));
    if hides_command {
        return Err(format!("the arguments do not show all that `{name}` would run or delete"));
    }
    let Some(options) = PROFILE.leading.get(name) else { return Ok(&[]) };
    let rest = after_options(name, options, arguments)?;
    match (name, rest) {
        ("git", [verb, ..]) if PROFILE.git_verbs.contains(&verb.to_lowercase()) => {
            Err(format!("`git {verb}` discards work"))
        }
        ("git", _) => Ok(&[]),
        ("timeout", [_duration, command @ ..]) => Ok(command),
        ("env", _) => {
            let (set, command) =
                rest.split_at(rest.iter().take_while(|it| it.contains('=')).count());
            match set.iter().find_map(|word| start_of(word, &PROFILE.variables)) {
                Some(start) => Err(format!("`env {start}...` could change what runs")),
                None => Ok(command),
            }
        }
        _ => Ok(rest),
    }
}

fn after_options<'a>(
    name: &str,
    options: &Options,
    mut rest: &'a [String],
) -> Result<&'a [String], String> {
    while let [word, after @ ..] = rest
        && word.starts_with('-')
    {
        let joined = word.split_once('=').filter(|_| word.starts_with("--"));
        let option = joined.map_or(word.as_str(), |(option, _)| option);
        let is_valued = options.valued.iter().any(|it| it == option);
        rest = match after {
            _ if word == "--" => return Ok(after),
            _ if options.flags.contains(word) || is_valued && joined.is_some() => after,
            [setting, ..]
                if (name, option) == ("git", "-c")
                    && start_of(&setting.to_lowercase(), &PROFILE.git_settings).is_none() =>
            {
                return Err("that `git -c` setting could rename a verb or run a program".into());
            }
            [_value, after @ ..] if is_valued => after,
            _ => return Err(format!("after the option `{option}`, what `{name}` does is unsure")),
        };
    }
    Ok(rest)
}

fn start_of<'a>(word: &str, starts: &'a [String]) -> Option<&'a String> {
    starts.iter().find(|start| word.starts_with(start.as_str()))
}

/// Whether a shell may take its script from `-c` or from stdin. Once it has any option, a later
/// word could be that option's value, so the script's own arguments count too.
fn has_inline_script(arguments: &[String]) -> bool {
    let is_option = |word: &String| word.starts_with(['-', '+']);
    let is_inline = |word: &String| match word.strip_prefix("--") {
        Some(long) => long.contains("command"),
        None => is_option(word) && word.contains(['c', 's']),
    };
    let is_stream = |word: &String| word.starts_with("/dev/") || word.starts_with("/proc/");
    // `-o pipefail` names no script.
    let is_file = |word: &String| word.contains(['.', '/']) && !is_stream(word);
    match arguments {
        [only] if only == "--version" => false,
        [first, ..] if !is_option(first) => is_stream(first),
        _ => arguments.iter().any(is_inline) || !arguments.iter().any(is_file),
    }
}
