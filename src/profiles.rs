//! Embeds the files of `profiles/`, which `build.rs` has turned into JSON.

use std::ops::Deref;

use miniserde::de::{Deserialize, Visitor};

/// Declares a static that holds a profile, and a test that the profile fits its type.
macro_rules! embed {
    ($visibility:vis static $name:ident: $type:ty = $file:literal) => {
        $visibility static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| {
            miniserde::json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $file)))
                .expect(concat!("profiles/", $file, " fits its type"))
        });

        #[cfg(test)]
        #[allow(non_snake_case)]
        mod $name {
            #[test]
            fn profile_has_only_known_keys() {
                let json = include_str!(concat!(env!("OUT_DIR"), "/", $file));
                assert_eq!($crate::profiles::tests::ignored_keys(&*super::$name, json), [""; 0]);
            }
        }
    };
}
pub(crate) use embed;

/// A list whose key a profile may leave out. miniserde has no `#[serde(default)]`.
pub struct List<T>(Option<Vec<T>>);

impl<T: Deserialize> Deserialize for List<T> {
    fn begin(out: &mut Option<Self>) -> &mut dyn Visitor {
        Vec::begin(&mut out.insert(Self(None)).0)
    }

    fn default() -> Option<Self> {
        Some(Self(None))
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}

#[cfg(test)]
pub mod tests {
    use miniserde::json::{self, Number, Value};

    use super::*;

    /// miniserde skips a key that it does not know. Such a key is one whose value can be replaced
    /// with a number that fits no type, without making the parse fail.
    pub fn ignored_keys<T: Deserialize>(_: &T, json: &str) -> Vec<String> {
        let copies = spoil_each_key(&json::from_str(json).unwrap()).into_iter();
        let parsed = copies.filter(|(_, copy)| json::from_str::<T>(&json::to_string(copy)).is_ok());
        parsed.map(|(key, _)| key).collect()
    }

    /// For each key at any depth, a copy of `value` in which that key has such a number.
    fn spoil_each_key(value: &Value) -> Vec<(String, Value)> {
        let mut copies = Vec::new();
        match value {
            Value::Array(items) => {
                for (key, spoilt) in items.iter().flat_map(spoil_each_key) {
                    copies.push((key, Value::Array([spoilt].into_iter().collect())));
                }
            }
            Value::Object(object) => {
                for (name, inner) in object {
                    let own = (name.clone(), Value::Number(Number::F64(-0.5)));
                    for (key, spoilt) in spoil_each_key(inner).into_iter().chain([own]) {
                        let mut copy = object.clone();
                        copy.insert(name.clone(), spoilt);
                        copies.push((key, Value::Object(copy)));
                    }
                }
            }
            _ => {}
        }
        copies
    }

    #[test]
    fn a_misspelt_key_is_found_at_any_depth() {
        #[derive(miniserde::Deserialize)]
        struct Class {
            hidden: List<String>,
            inner: List<Class>,
        }
        let text = r#"{"inner": [{"hidden": ["a"]}, {"hiden": ["b"]}], "extra": 1}"#;
        let class: Class = json::from_str(text).unwrap();
        assert_eq!([class.hidden.len(), class.inner[0].hidden.len()], [0, 1]);
        assert_eq!(ignored_keys(&class, text), ["extra", "hiden"]);
    }
}
