//! The files of `profiles/`, as `build.rs` has parsed them.

use std::str::Lines;

use crate::error::{Origin, Result};
use crate::yaml::{self, Node, Value};

/// Gives a profile's root node to a function, and returns what that makes of it.
macro_rules! load {
    ($name:literal, $read:expr) => {
        $crate::profiles::read($name, include_str!(concat!(env!("OUT_DIR"), "/", $name)), $read)
    };
}
pub(crate) use load;

/// Tests load each profile, so a fault here is a bug in the build.
pub fn read<T>(name: &str, lines: &str, read: impl FnOnce(&Node) -> Result<T>) -> T {
    let root =
        yaml::parse(name, "").map(|empty| node(&mut lines.lines(), &empty.origin).unwrap_or(empty));
    root.and_then(|root| read(&root)).unwrap_or_else(|error| panic!("{error:?}"))
}

/// None at the end of a list or a map.
fn node(lines: &mut Lines, origin: &Origin) -> Option<Node> {
    let (kind, text) = lines.next()?.split_at_checked(1)?;
    let mut next = || node(lines, origin);
    let value = match kind {
        "=" => Value::Text(text.to_owned()),
        "[" => Value::List(std::iter::from_fn(next).collect()),
        "{" => Value::Map(std::iter::from_fn(|| Some((next()?, next()?))).collect()),
        _ => return None,
    };
    Some(Node { value, origin: origin.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(node: &Node) -> String {
        match &node.value {
            Value::Null => "null".to_owned(),
            Value::Text(text) => format!("{text:?}"),
            Value::List(items) => format!("[{}]", items.iter().map(shape).collect::<String>()),
            Value::Map(entries) => {
                let parts = entries.iter().flat_map(|(key, value)| [key, value]);
                format!("{{{}}}", parts.map(shape).collect::<String>())
            }
        }
    }

    #[test]
    fn each_built_profile_says_what_its_source_says() {
        let built =
            std::fs::read_dir(env!("OUT_DIR")).unwrap().map(|entry| entry.unwrap().file_name());
        let names: Vec<String> = built.map(|name| name.into_string().unwrap()).collect();
        assert!(names.contains(&"classes.yaml".to_owned()));
        for name in names {
            let text = |folder: &str| std::fs::read_to_string(format!("{folder}/{name}"));
            // An earlier build may have left a profile that has since gone.
            let Ok(source) = text(concat!(env!("CARGO_MANIFEST_DIR"), "/profiles")) else {
                continue;
            };
            let built = read(&name, &text(env!("OUT_DIR")).unwrap(), |root| Ok(shape(root)));
            assert_eq!(built, shape(&yaml::parse(&name, &source).unwrap()), "{name}");
        }
    }
}
