//! Adds rules to a manifest's file, and takes them out. The user's comments and layout stay.

use std::sync::Arc;

use miniserde::json;

use super::written::{flatten, plain};
use super::{Manifest, parse};
use crate::error::{Error, Result, Source};
use crate::yaml::{self, Node};

/// The manifest that holds just these rules. `name` is what errors call it.
pub fn of_rules(name: &str, rules: &[String]) -> Result<Manifest> {
    let empty = Source { name: name.to_owned(), text: "version: 1\n".to_owned() };
    parse(name, &with_rules(Arc::new(empty), rules)?.text)
}

/// A manifest's file with the rules that it lacks added. A rule is a preset's name, an item of
/// `capabilities`, `uses:NAME`, `class:NAME` or `class:NAME:PATH`.
pub fn with_rules(mut file: Arc<Source>, rules: &[String]) -> Result<Arc<Source>> {
    for rule in rules {
        let (key, item) = match rule.split_once(':') {
            None => ("presets", json::to_string(rule)),
            Some(("class", rest)) => {
                let fields = ["class", "path"].into_iter().zip(rest.splitn(2, ':'));
                let fields =
                    fields.map(|(key, text)| format!("{key}: {}, ", json::to_string(text)));
                (
                    "declare",
                    format!("{{ {}why: \"granted by the user\" }}", String::from_iter(fields)),
                )
            }
            Some(("uses", name)) => ("uses", json::to_string(name)),
            Some(_) => ("capabilities", json::to_string(rule)),
        };
        let alone = parse("", &format!("{key}: [{item}]"));
        let alone = alone.map_err(|error| Error { origin: None, ..error })?.lines();
        let present = parse(&file.name, &file.text)?.lines();
        if !alone.iter().all(|line| present.contains(line)) {
            file = add_item(&file, key, &item)?;
        }
    }
    Ok(file)
}

/// A manifest's file with no rule left that `is_unwanted`, as [`Manifest::rules`] gives them.
pub fn without_rules(file: Arc<Source>, is_unwanted: &dyn Fn(&str) -> bool) -> Result<Arc<Source>> {
    let manifest = parse(&file.name, &file.text)?;
    let texts = |it: &Manifest| Vec::from_iter(it.rules().into_iter().map(|(rule, _)| rule));
    let mut rest = texts(&manifest);
    let Some(at) = rest.iter().position(|rule| is_unwanted(rule)) else { return Ok(file) };
    let (rule, origin) = (rest.remove(at), &manifest.rules()[at].1.origin);
    let text = &file.text;
    let line: usize = text.split_inclusive('\n').take(origin.line - 1).map(str::len).sum();
    let item =
        line + text[line..].chars().take(origin.column - 1).map(char::len_utf8).sum::<usize>();
    // A node does not know where it ends, so each sign that can end one is tried.
    let cuts = text[item..].match_indices([',', ']', '}', '\n']).map(|(at, sign)| match sign {
        "\n" => [&text[..line], &text[item + at + 1..]].concat(),
        "," => [&text[..item], text[item + at + 1..].trim_start_matches(' ')].concat(),
        _ => [&text[..item], &text[item + at..]].concat(),
    });
    let is_right = |text: &String| parse("", text).is_ok_and(|new| texts(&new) == rest);
    let text = cuts.take(100).find(is_right).ok_or_else(|| {
        Error::new(format!("cannot take `{rule}` out of {} as it is laid out", file.name))
            .at(origin)
            .help("remove it yourself")
    })?;
    without_rules(Arc::new(Source { name: file.name.clone(), text }), is_unwanted)
}

/// Adds `item`, which is YAML on one line, to the list under a top-level key of a manifest file.
fn add_item(file: &Arc<Source>, key: &str, item: &str) -> Result<Arc<Source>> {
    let root = yaml::parse_source(file)?;
    let mut text: Vec<String> = file.text.lines().map(str::to_owned).collect();
    match root.entries()?.iter().find(|(name, _)| plain(name) == key) {
        None => text.push(format!("{key}:\n  - {item}")),
        Some((name, list)) => {
            let comma = if list.list()?.is_empty() { "" } else { ", " };
            for line in text.iter_mut().skip(name.origin.line.saturating_sub(1)) {
                let opening = line.split('#').next().and_then(|code| code.find(['[', '-']));
                match opening {
                    _ if list.is_null() => *line += &format!("\n  - {item}"),
                    Some(at) if line[at..].starts_with('[') => {
                        line.insert_str(at + 1, &format!("{item}{comma}"));
                    }
                    Some(at) => line.insert_str(0, &format!("{}- {item}\n", " ".repeat(at))),
                    None => continue,
                }
                break;
            }
        }
    }
    let text = text.join("\n") + "\n";
    let changed = Arc::new(Source { name: file.name.clone(), text });
    let lines = |root: &Node| {
        let mut lines = Vec::new();
        flatten("", root, &mut lines);
        lines.sort();
        lines
    };
    let mut expected =
        [lines(&root), lines(&yaml::parse("", &format!("{key}: [{item}]"))?)].concat();
    expected.sort();
    match yaml::parse_source(&changed) {
        Ok(new) if lines(&new) == expected && root.get("permissions").is_none() => Ok(changed),
        _ => Err(Error::new(format!("cannot add a rule to {} as it is laid out", file.name))
            .help(format!("add {item} under `{key}` yourself"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_a_rule_keeps_the_rest_of_the_file() {
        let add = |text: &str| {
            let file = Arc::new(Source { name: "file".to_owned(), text: text.to_owned() });
            add_item(&file, "presets", "edit").map(|file| file.text.clone())
        };
        for (before, after) in [
            ("# mine", "# mine\npresets:\n  - edit\n"),
            ("presets: # [none]\nuses: [a]\n", "presets: # [none]\n  - edit\nuses: [a]\n"),
            ("presets: []\n", "presets: [edit]\n"),
            ("# é\npresets: [node] # why\n", "# é\npresets: [edit, node] # why\n"),
            ("presets: # a-b\n# [c]\n- node\n", "presets: # a-b\n# [c]\n- edit\n- node\n"),
            ("presets:\n    - node\n", "presets:\n    - edit\n    - node\n"),
        ] {
            assert_eq!(add(before).unwrap(), after);
        }
        for odd in ["{ uses: [a], presets: [node] }", "permissions:\n  uses: [a]\n"] {
            assert!(add(odd).unwrap_err().message.contains("as it is laid out"), "{odd}");
        }
    }

    #[test]
    fn removing_a_rule_keeps_the_rest_of_the_file() {
        for (rule, before, after) in [
            ("edit", "# é\npresets: [edit, node] # why\n", "# é\npresets: [node] # why\n"),
            (
                "edit",
                "presets:\n  - node # a\n  - edit\n# end\n",
                "presets:\n  - node # a\n# end\n",
            ),
            ("edit", "presets:\r\n  - edit\r\n  - node\r\n", "presets:\r\n  - node\r\n"),
            ("filesystem:read:/a,]", "fs: { read: [/é, '/a,]'] }\n", "fs: { read: [/é, ] }\n"),
            (
                "network:a.test",
                "net: { allow: [a.test] }\ncapabilities:\n  - network:a.test\n",
                "net: { allow: [] }\ncapabilities:\n",
            ),
            (
                "class:ssh:~/.ssh/config",
                "declare:\n  - class: ssh\n    path: ~/.ssh/config\n    why: hosts\nuses: [a]\n",
                "declare:\nuses: [a]\n",
            ),
            (
                "limit:memory:1G",
                "limits: { time: 9s, memory: 1G }\n",
                "limits: { time: 9s, memory: }\n",
            ),
            ("node", "presets: [edit]\n", "presets: [edit]\n"),
        ] {
            let file = Arc::new(Source { name: "file".to_owned(), text: before.to_owned() });
            assert_eq!(without_rules(file, &|it| it == rule).unwrap().text, after);
        }
    }
}
